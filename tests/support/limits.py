"""Providers at their limits, and turns as a terminal starts them."""

import time

from support.exchange import error

HOUR = 3600
_LATER = "import time; now = time.time; time.time = lambda: now() + {}; from mendcode import cli; cli.main()"


def limited(seconds=HOUR):
    """A subscription's refusal. With None it gives no reset time."""
    reset = {} if seconds is None else {"resets_in_seconds": seconds}
    return error(429, "The usage limit has been reached", {"x-request-id": "1"}, type="usage_limit_reached", **reset)


def window(used, name="5h", seconds=HOUR):
    prefix = f"anthropic-ratelimit-unified-{name}"
    return {f"{prefix}-utilization": str(used), f"{prefix}-reset": str(int(time.time() + seconds))}


def turn(product, client, text="go", **params):
    """Returns its `turn.finished` event, which names the session."""
    session = product.prompt(client, text, **params)
    while (end := client.until("turn.finished"))["session"] != session:
        pass
    return end


def stored(client, session, kind):
    return client.call("session.events", session=session, types=[kind], undone=True)["events"]


def notices(client, session):
    return [event["text"] for event in stored(client, session, "notice")]


def daemon_in_the_future(product, seconds, env=None):
    """Kills the daemon, and connects to a new one whose clock is ahead."""
    product.kill_daemon()
    usual, product.program = product.program, [*product.program[:-2], "-c", _LATER.format(seconds)]
    product.start("daemon", "start", "--foreground", "--format", "json", env=env).stdout.readline()
    product.program = usual
    return product.connect()
