"""`mendcode privacy`."""

from mendcode.api.client.privacy import described
from mendcode.cli.invocation import Invocation
from mendcode.system.privacy import status


def privacy(invocation: Invocation) -> int:
    if (action := invocation.options.action) in ("on", "off"):
        result = invocation.call("privacy.set", on=action == "on")
    else:
        result = status(invocation.data.root)  # without a daemon, which cannot start when the key is missing
    invocation.report(result, described(result))
    return int(result["state"] != "off" and not result["keyPresent"])
