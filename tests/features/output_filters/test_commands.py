import pytest

from mendcode.features.output_filters.commands import Plan, plan_for

RUNS = {
    "pytest": [
        ".venv/bin/python3.11 -X dev -m pytest -c other.ini -k 'a or b' 2>&1",
        "cd api && uv run --with rich pytest -x || true",
        "source .venv/bin/activate; CI=1 timeout 60 env A=b poetry run pytest |& tee log | head -n 50",
        "(cd api && ruff check . && coverage run -m pytest)\necho done $?",
        "pytest \\\n  tests > /dev/stdout",
    ],
    "unittest": ["python -m unittest discover", "python manage.py test"],
    "jest": ["npx --yes jest", "node_modules/.bin/jest", "pnpm exec jest"],
    "vitest": ["bunx vitest run"],
    "cargo": ["cargo +nightly test -- --nocapture", "cargo fmt && cargo clippy"],
    "go": ["go vet ./... && go test -run 'A|B' ./..."],
    "tsc": ["npx tsc -p ."],
    "npm": ["npm --prefix web ci"],
    "pip": ["python3 -m pip install -e .", "pip3.12 install a"],
    "git": ["git -C sub pull", "git add -A && git commit -m \"$(cat <<'EOF'\nA; b | c\nEOF\n)\""],
}


def test_tools_are_found_inside_wrappers():
    found = {line: plan_for(line) for lines in RUNS.values() for line in lines}
    assert found == {line: Plan(frozenset([tool])) for tool, lines in RUNS.items() for line in lines}


def test_a_projects_own_scripts_are_known_by_their_names():
    lines = ["npm test", "npm run test:unit", "yarn jest", "make", "make -C a -j 4 check", "tox", "sh scripts/test"]
    assert [line for line in lines if plan_for(line) != Plan(frozenset(), runs_script=True)] == []


@pytest.mark.parametrize(
    "lines",
    [
        ["git diff", "git log --stat", "git show", "git status", "git -C commit log", "git stash show", "git blame a"],
        ["cat pytest.log", "pip list", "pip show a", "npm ls", "cargo tree", "cargo run", "go run .", "echo pytest"],
        ["pytest --collect-only", "npm test -- --listTests", "go test -json", "vitest list", "git merge --stat"],
        ["pytest; cat log", "git commit -m a && git show", "pytest > log; tail log", "pytest # a\ncat log"],
        ["pytest | grep PASSED", "pytest | cat - log", "cat a | pytest", 'pytest; echo "$(cat log)"', "(pytest)|wc"],
        ["make show-log", "make -n test", "npm run dev", "python -c pytest", "python report.py", "test -f a"],
        ["pytest 'open", "cat <<EOF\npytest\nEOF", "pytest <(cat a)", "", ";", "env " * 3000, "pytest " + "a" * 20_000],
    ],
)
def test_what_was_run_to_be_read_or_is_not_understood_is_left_alone(lines):
    assert [line for line in lines if plan_for(line)] == []
