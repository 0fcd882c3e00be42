"""Each test runs on recordings in the quick suite, and on the real programs in the interop suite.

`RECORD=1 scripts/test --interop tests/engines/outside` records them again.
"""

import contextlib
import os
from pathlib import Path

import pytest

from support.outside import ENGINES, PROGRAMS, Outside, only_loopback
from support.product import Product
from support.server import ModelServer


def pytest_generate_tests(metafunc):
    if "outside" not in metafunc.fixturenames:
        return
    chosen = metafunc.definition.get_closest_marker("engines")
    names, is_recorded = (chosen and chosen.args) or ENGINES, not (chosen and chosen.kwargs.get("only_real"))
    cases = [pytest.param((name, "replay", True), id=f"{name}-replay") for name in names if is_recorded]
    cases += [pytest.param((name, "real", is_recorded), id=f"{name}-real", marks=pytest.mark.interop) for name in names]
    metafunc.parametrize("outside", cases, indirect=True)


@pytest.fixture
def outside(request, tmp_path_factory, missing):
    name, mode, is_recorded = request.param
    test = request.node.originalname.removeprefix("test_")[:60]
    recording = Path(__file__).with_name("recordings") / name.removeprefix("acp:") / f"{test}.json.gz"
    with contextlib.ExitStack() as stack:
        if mode == "replay":
            product = request.getfixturevalue("product")
        else:
            if not PROGRAMS.is_dir():
                missing("A copy of each engine")
            try:
                stack.enter_context(only_loopback())
            except PermissionError:
                missing("A network namespace, and so root,")
            stack.callback((server := ModelServer()).close)
            stack.callback((product := Product(tmp_path_factory.mktemp("t").resolve(), server)).close)
            mode = "record" if is_recorded and os.environ.get("RECORD") else mode
        yield (running := Outside(product, name, mode, recording))
        if product.daemon_pid():
            product.cli("daemon", "stop")
        assert not running.processes()
        assert not running.rewritten_files()
        running.save()
