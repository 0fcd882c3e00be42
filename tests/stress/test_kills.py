"""SIGKILL at random for clients, the daemon and whatever it has started, while sessions work."""

import contextlib
import re
import time
from collections import Counter

import psutil
import pytest

from support.crowd import PATIENCE, Crowd
from support.outside import ENGINES, PROGRAMS, Outside, only_loopback
from support.product import Product, eventually
from support.server import ModelServer

pytestmark = pytest.mark.interop

# All that a kill may make a client hear.
EXPECTED = "was ended by signal 9|exited with status|The daemon (went away|ended unexpectedly)"


def kill_one(crowd, chance, victim):
    """Returns what it was, if there was one."""
    product, helpers = crowd.product, crowd.helpers()
    with contextlib.suppress(psutil.Error, IndexError):
        if victim == "client":
            chance.choice([each for each in list(crowd.clients.values()) if each.returncode is None]).kill()
        elif victim == "daemon":
            psutil.Process(eventually(product.daemon_pid)).kill()
            time.sleep(chance.choice([0, 0, 1]))  # time for a client to host the next one
        else:
            by_kind = {}  # or it would nearly always be a `sleep`
            for each in helpers:
                module = re.search(r"mendcode\.[\w.]+|mcp_server", " ".join(each.cmdline()))
                by_kind.setdefault(module[0] if module else each.name(), []).append(each)
            chance.choice(by_kind[victim := chance.choice(sorted(by_kind))]).kill()
        return victim
    return None


def rage(crowd, chance, victims):
    kills = Counter()
    eventually(lambda: any(request.results for request in crowd.product.server.requests), PATIENCE)
    for victim in victims:
        time.sleep(chance.uniform(0.1, 1.2))
        kills[kill_one(crowd, chance, victim)] += 1
        if not crowd.product.daemon_pid() or victim == "daemon":
            crowd.product.start("daemon", "start").communicate()
    crowd.finish()
    print(dict(kills), dict(crowd.tally))
    assert {text for text in crowd.failures if not re.search(EXPECTED, text)} == set()
    assert kills["daemon"] and crowd.tally["calls"]


def victims(chance, rounds, kinds):
    return [victim for _ in rounds for victim in chance.sample(kinds, len(kinds))]


def test_twenty_sessions(product, chance, rounds):
    product.daemon()
    with contextlib.closing(Crowd(product, chance)) as crowd:
        crowd.start([crowd.by_socket] * 14 + [crowd.by_command] * 4 + [crowd.by_terminal] * 2)
        rage(crowd, chance, victims(chance, rounds(2), ["daemon", "client", "client", *["helper"] * 5]))


@pytest.mark.parametrize("name", ENGINES)
def test_an_outside_engine(tmp_path_factory, missing, chance, rounds, name):
    if not PROGRAMS.is_dir():
        missing("A copy of each engine")
    with contextlib.ExitStack() as stack:
        try:
            stack.enter_context(only_loopback())
        except PermissionError:
            missing("A network namespace, and so root,")
        stack.callback((server := ModelServer()).close)
        stack.callback((product := Product(tmp_path_factory.mktemp("t").resolve(), server)).close)
        outside = Outside(product, name, "real")
        commands = ["seq 3", "sleep 1", "setsid sleep 600 >/dev/null 2>&1 & sleep 0.2"]
        stack.callback((crowd := Crowd(product, chance, lambda chance: outside.shell(chance.choice(commands)))).close)
        product.daemon()
        crowd.start([crowd.by_socket] * 2, {"engine": name})

        def at_work(victims):
            """These take seconds to start, and most kills would come before that."""
            for victim in victims:
                if chance.random() < 0.8:
                    eventually(lambda before=len(server.requests): len(server.requests) > before + 1, PATIENCE)  # noqa: B008
                yield victim

        rage(crowd, chance, at_work(victims(chance, rounds(1), ["daemon", "helper", "helper"])))
