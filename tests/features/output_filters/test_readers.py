"""What failed is known from each tool's own report and from the word PLANTED, never from the filters' patterns."""

import json
import random
import re
from pathlib import Path

import pytest

from mendcode.features.output_filters import shrinking
from mendcode.features.output_filters.commands import plan_for
from mendcode.features.output_filters.shrinking import Source, shrink

FOLDER = Path(__file__).parent / "captures"
CAPTURES = {
    each["name"]: each | {"text": (FOLDER / f"{each['name']}.txt").read_text()}
    for each in json.loads((FOLDER / "index.json").read_text())
}
FAILING = [name for name, each in CAPTURES.items() if each["status"]]
PASSING = [name for name in CAPTURES if name not in FAILING]
NOISE = [line for name in PASSING for line in CAPTURES[name]["text"].split("\n") if line.strip()]
SAVED_AS = "/home/dev/.mendcode-v2/scratch/0123456789ab/output-01234567.txt"
PADDING = "\n".join(["said again and again"] * 30) + "\n"  # so that a short sample is worth filtering
NO_TESTS = "test result: ok. 0 passed; 0 failed; 0 ignored; 0 measured; 0 filtered out; finished in 0.00s"


def filtered(command, text):
    return shrink(plan_for(command), text, Source(text, SAVED_AS)) or text


def spilled(command, text):
    shown = f"{text[:10_000]}\n[cut]\n{text[-20_000:]}"
    result = shrink(plan_for(command), shown, Source(text, SAVED_AS, tail=text[-20_000:]))
    assert len(result.encode()) <= len(shown.encode())
    return result


def is_in_order(some, lines):
    rest = iter(lines)
    return all(line in rest for line in some)


@pytest.mark.parametrize("through_make", [False, True])
def test_no_failure_is_lost(through_make):
    for name in FAILING:
        capture = CAPTURES[name]
        result = filtered("make test" if through_make else capture["command"], capture["text"])
        planted = [line for line in capture["text"].split("\n") if "PLANTED" in line]
        assert capture["failures"] and not [line for line in capture["failures"] if line not in result], name
        assert is_in_order(planted, result.split("\n")), name


@pytest.mark.parametrize("is_verbose", [False, True])
def test_passing_runs_lose_seven_tenths_of_their_bytes(is_verbose):
    runs = [CAPTURES[name] for name in PASSING if ("verbose" in name) == is_verbose]
    after = sum(len(filtered(run["command"], run["text"]).encode()) for run in runs)
    assert after <= 0.3 * sum(len(run["text"].encode()) for run in runs)


@pytest.mark.parametrize(
    ("name", "verdict"),
    [
        ("pytest-verbose", " 120 passed in "),
        ("unittest-verbose", "Ran 120 tests"),
        ("jest-verbose", "120 passed, 120 total"),
        ("vitest-verbose", "120 passed (120)"),
        ("cargo-verbose", "test result: ok. 40 passed"),
        ("go-verbose", "[12 passing packages "),
        ("tsc-verbose", "[Noise left out"),
        ("npm-verbose", "added 71 packages"),
        ("pip-default", "Successfully installed blinker"),
        ("pip-again", "[12 satisfied requirements "),
        ("git-pull", "24 files changed"),
    ],
)
def test_each_tool_is_cut_and_still_says_how_it_went(name, verdict):
    capture = CAPTURES[f"{name}-passing"]
    result = filtered(capture["command"], capture["text"])
    assert verdict in result and result.endswith(f"{SAVED_AS}]") and len(result) < len(capture["text"]) / 3
    assert capture["tool"] == "git" or filtered("make test", capture["text"]) == result


def test_a_failure_that_quotes_any_tools_noise_stays_whole():
    chance, tried = random.Random(0), set()
    for name in FAILING * 8:
        capture = CAPTURES[name]
        if not (found := list(re.finditer(r"(?m)^( *).*PLANTED (?:error|fixture)\n", capture["text"]))):
            continue
        message, own = found[-1], CAPTURES.get(name.replace("failing", "passing"), {"text": ""})["text"]
        quoted = chance.sample(NOISE, 10) + chance.choices(own.split("\n"), k=10) + [chance.choice(NOISE)] * 5
        block = message[0] + "".join(f"{message[1]}{line}\n" for line in quoted)
        text = capture["text"][: message.start()] + block + capture["text"][message.end() :]
        assert block in filtered(capture["command"], text), name
        tried.add(capture["tool"])
    assert len(tried) == 8  # tsc and git quote nothing


def test_of_any_jumble_only_lines_go_and_unknown_ones_never():
    chance = random.Random(1)
    pool = [each["text"].split("\n") for each in CAPTURES.values()]
    for _ in range(300):
        lines = []
        for number in range(chance.randint(1, 8)):
            start = chance.randrange(len(source := chance.choice(pool)))
            lines += [*source[start : start + chance.randint(1, 40)], f"unheard of é {number}"]
        text = "\n".join(lines)
        result = filtered(chance.choice(["make", *(each["command"] for each in CAPTURES.values())]), text)
        assert len(result.encode()) <= len(text.encode())
        assert is_in_order([line for line in result.split("\n") if not line.startswith("[")], lines)
        assert result.count("unheard of") == text.count("unheard of")


@pytest.mark.parametrize(
    ("command", "text"),
    [
        ("pytest", "tests/test_slow.py ........ [ 10%]\n..."),
        ("pytest", "tests/test_a.py ..s.x [100%]\ncollected 0 items\ncollected 9 items / 2 deselected / 7 selected"),
        ("pytest", "configfile: pytest.ini (WARNING: ignoring pytest config in pyproject.toml!)\n1 passed in 0.01s"),
        ("pytest -vs", "t.py::test_a check PASSED\nFAILED"),
        ("pytest -v", "t.py::test_a[x PASSED] FAILED [ 50%]"),
        ("pytest -v -n2", "t.py::test_hangs \n[gw0] node down: Not properly terminated"),
        ("pytest -rA", "=== PASSES ===\nt.py::test_a PASSED\n=== slowest durations ===\n0.5s call t.py::test_a"),
        ("python -m unittest -v", "test_a (t.T.test_a) ... skipped 'no disk'\ntest_b (t.T.test_b) ... "),
        ("jest", "PASS a.test.js\n  cart\n    ○ skipped adds\nPASS b.test.js\n  ● Console\n\n    console.warn"),
        ("vitest", " ✓ a.test.ts (3 tests | 1 skipped) 2ms"),
        ("cargo test", "     Running unittests src/lib.rs (a)\nerror: test failed (signal: 11, SIGSEGV)"),
        ("cargo test x", "test result: ok. 0 passed; 0 failed; 0 ignored; 0 measured; 4 filtered out; finished in 0s"),
        (
            "cargo test",
            f"     Running tests/exits.rs (a)\nrunning 2 tests\n   Doc-tests a\nrunning 0 tests\n{NO_TESTS}",
        ),
        ("cargo build", "    Blocking waiting for file lock on build directory"),
        ("cargo build", "Caused by:\n  --- stderr\n\n   Compiling inner v1.0.0"),
        ("go test -v", "=== RUN   TestHangs\npanic: test timed out after 1s\nFAIL\tshop\t1.0s"),
        ("go test -v", "=== RUN   TestLogs\n    a_test.go:4: what it logged"),
        ("go test", "ok  \ta\t0.1s\tcoverage: 80.0% of statements\nok  \tb\t0.1s [no tests to run]"),
        ("npm ci", "npm warn deprecated left-pad@1.0.0\nnpm http fetch GET 404 https://registry.example/x\n1 high"),
        ("pip install a", "Requirement already satisfied: a in ./lib (1.2)\nWARNING: Retrying"),
        ("pip install a", "Collecting a\n  Downloading a-1.tar.gz (9 kB)\n  error: subprocess-exited-with-error"),
        ("git pull", "\n".join(f" delete mode 100644 {name}" for name in "abcdef")),
        ("git push", "remote: Create a pull request for 'x' by visiting:\nhint: The hook was ignored."),
    ],
)
def test_hangs_crashes_skips_and_warnings_stay(command, text):
    assert f"[29 more of the line above]\n{text}\n[" in filtered(command, PADDING + text)


@pytest.mark.parametrize("tool", ["pytest", "unittest", "jest", "vitest", "cargo", "go"])
@pytest.mark.parametrize("after", ["", "\nmake: *** [test] Terminated"])
def test_a_run_that_was_cut_short_shows_where_it_was(tool, after):
    capture = CAPTURES[f"{tool}-verbose-passing"]
    text = "\n".join(capture["text"].split("\n")[:40]).rstrip()
    result = filtered(f"{capture['command']} | head -40", text + after)
    assert text.rpartition("\n")[2] + after in result and len(result) < len(text)


def test_the_passing_subtests_of_a_failing_test_go():
    passing = [f"TestTable/case_{number}" for number in range(20)]
    lines = ["=== RUN   TestTable", *(f"=== RUN   {name}" for name in passing), "=== RUN   TestTable/odd"]
    lines += ["    a_test.go:9: wrong", "--- FAIL: TestTable (0.00s)", *(f"    --- PASS: {n} (0.00s)" for n in passing)]
    lines += ["    --- FAIL: TestTable/odd (0.00s)", "FAIL", "FAIL\tshop\t0.1s"]
    assert filtered("go test -v", "\n".join(lines)).split("\n")[:-1] == [each for each in lines if "case_" not in each]


def test_after_tail_only_a_run_without_failures_is_filtered():
    passing = "\n".join(CAPTURES["pytest-verbose-passing"]["text"].split("\n")[-30:])
    assert "PASSED" not in filtered("pytest -v | tail -30", passing)
    failing = passing.replace("120 passed", "1 failed")
    assert filtered("pytest -v | tail -30", failing) == failing


@pytest.mark.parametrize("log", ["step {} of the work, état", "ERROR: retry {}", "level=ERROR n={}", "{}" + "x" * 3000])
def test_a_failure_amid_lines_that_are_not_noise_is_shown_with_its_surroundings(log):
    lines = [log.format(number) for number in range(6000)]
    failure = "--- FAIL: TestMiddle (0.00s)\n    a_test.go:9: got 1, want 2"
    result = spilled("go test ./...", "\n".join([*lines[:3000], failure, *lines[3000:], "the last line"]))
    assert failure in result and result.startswith(lines[0][:20]) and "\nthe last line\n[" in result


def test_of_more_lines_than_are_examined_the_end_is_still_shown(monkeypatch):
    monkeypatch.setattr(shrinking, "MAX_LINES", 2000)
    text = "".join(f"t.py::test_{n} {'FAILED' if n in (1500, 3990) else 'PASSED'}\n" for n in range(4000)) + "the end"
    result = spilled("pytest -v", text)
    assert "1500 FAILED\nt.py::test_1999 PASSED\n[The middle was too long" in result and "test_3990 FAILED" in result


def test_the_captures_name_no_machine_or_registry():
    text = "\n".join(path.read_text() for path in FOLDER.iterdir())
    assert set(re.findall(r"https?://([^/\s]+)", text)) == {"registry.example"}
    assert not re.findall(r"/(?:opt|root|var|work)/|/home/(?!dev\b)", text)
