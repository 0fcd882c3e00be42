"""Through the real daemon and shell tool."""

import re
import sys
from pathlib import Path
from types import SimpleNamespace

import anyio

from mendcode.api.daemon import Effects, ToolResult, hooks
from mendcode.features.output_filters import daemon
from support.exchange import call
from support.product import KEY

CAPTURES = Path(__file__).parent / "captures"
PASSING, FAILING = (CAPTURES / f"go-verbose-{how}.txt" for how in ("passing", "failing"))
SIX_PASSING = f"for n in 1 2 3 4 5 6; do cat '{PASSING}'; echo; done"
LONG_RUN = f"{SIX_PASSING}; cat '{FAILING}'; echo; {SIX_PASSING}; exit 1"


def shell(command, **more):
    return call("shell", command=command, **more)


def saved_as(result):
    return Path(re.search(r"output[^:\n]*: (\S+)\]", result)[1])


def details(product):
    events = product.events(product.last_run["session"])
    return [event.get("details", {}) for event in events if event["type"] == "tool.finished"]


def test_a_real_pytest_run_keeps_its_failure_and_is_saved_whole(product):
    test = "import pytest\n@pytest.mark.parametrize('n', range(60))\ndef test_n(n):\n    assert n != 30, 'thirty'\n"
    product.write("sub/test_many.py", test)
    [result] = product.tools(shell(f"cd sub && PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 '{sys.executable}' -m pytest -v 2>&1"))
    assert "PASSED" not in result and "AssertionError: thirty" in result and "1 failed, 59 passed" in result
    shown, _, notes = result.partition("\n[exit code 1]\n")
    assert notes.startswith("[The next command starts in")
    whole = saved_as(shown).read_bytes()
    assert whole.count(b"PASSED") == 59 and saved_as(shown).is_relative_to(product.data / "scratch")
    assert details(product)[0]["savedBytes"] == len(whole) - 1 - len(shown.encode())


def test_a_failure_in_the_middle_of_a_long_run_reaches_the_model(product):
    product.install("go", LONG_RUN)
    result, plain = product.tools(shell("go test -v ./..."), shell("go test -v ./... | grep ''"))
    assert "PLANTED" not in plain and "bytes left out" in plain
    assert all(line in result for line in FAILING.read_text().split("\n") if "PLANTED" in line)
    assert len(result) < 1000 and "[155 passing packages " in result and result.endswith("]\n[exit code 1]")
    assert saved_as(result).stat().st_size == 12 * PASSING.stat().st_size + FAILING.stat().st_size + 13
    assert len(list(saved_as(result).parent.iterdir())) == 2  # the shell tool's copy serves
    assert 29_000 < details(product)[0]["savedBytes"] < len(plain) and "savedBytes" not in details(product)[1]


def test_a_jobs_output_is_filtered_only_from_its_start(product):
    product.install("cargo", "echo failures:; touch begun; read -r line; seq 50 | sed 's/.*/test t& ... ok/'")
    results = product.tools(
        shell("cargo test", background=True),
        shell("until [ -e begun ]; do sleep 0.01; done"),
        call("shell_output", id=1),
        call("shell_input", id=1, text="\n"),
        call("shell_output", id=1, wait=60),
    )
    assert "failures:" in results[2] and "".join(results[3:]).count("... ok") == 50


def test_a_long_jobs_report_is_filtered(product):
    product.install("go", LONG_RUN)
    report = product.tools([shell("go test -v ./...", background=True), call("shell_output", id=1, wait=60)])[1]
    assert report.startswith("Job 1 (go test -v ./...) ended with exit code 1.\n")
    assert "PLANTED error" in report and len(report) < 1000


def test_with_privacy_on_the_copy_is_sealed_and_the_read_tool_opens_it(product, server):
    product.cli("privacy", "on")
    product.install("go", f"echo {KEY}; cat '{PASSING}'")
    product.install("make", LONG_RUN)
    short, long = product.tools(shell("go test -v"), shell("make test"))
    assert "use the read tool" in short and "PLANTED error" in long and "TestRoundsHalfUp" not in product.stored()
    server.script(call("read", path=str(saved_as(short))))
    product.run("again", "--continue")
    assert "TestRoundsHalfUp" in server.requests[-1].results[-1] and KEY not in server.requests[-1].text


def test_what_is_read_short_or_cannot_be_saved_is_unchanged(product):
    product.install("go", f"cat '{PASSING}'")
    product.install("cargo", "echo '   Compiling shop v1.0.0'")
    read, short = product.tools(shell(f"cat '{PASSING}'"), shell("cargo build"))
    assert (
        read == PASSING.read_text() and short == "   Compiling shop v1.0.0" and not list(product.data.glob("*/*/out*"))
    )
    product.write("spoil", f"rm -rf '{product.data}/scratch'; touch '{product.data}/scratch'")
    assert product.tools(shell("source spoil; go test -v")) == [PASSING.read_text()]


def test_it_is_off_in_minimalist_and_by_its_switch(product):
    product.install("go", f"cat '{PASSING}'")
    assert product.tools(shell("go test -v"), flags=("-d", "--tier", "minimalist")) == [PASSING.read_text()]
    product.configure(tool_output={"filters": False})
    assert product.tools(shell("go test -v")) == [PASSING.read_text()]


def test_an_interrupt_while_filtering_leaves_the_result_to_be_logged(tmp_path):
    text, outcomes = PASSING.read_text(), []
    context = SimpleNamespace(workspace=SimpleNamespace(data=tmp_path), scratch=lambda: tmp_path, outer_call=None)
    made = hooks.ToolCall("shell", {"command": "go test -v"}, Effects())
    result = ToolResult(text, details={"output": {"start": 0, "end": len(text)}})

    async def before_and_after():
        with anyio.CancelScope() as turn:
            outcomes.append(await daemon._filter(context, made, result))
            turn.cancel()
            outcomes.append(await daemon._filter(context, made, result))

    anyio.run(before_and_after)
    assert outcomes[0].details["savedBytes"] > 0 and outcomes[1:] == [None]
