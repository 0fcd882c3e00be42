"""The tables' labels are model-labelled. Real bash and the programs' own help check them."""

import contextlib
import os
import re
import shlex
import shutil
import subprocess

import pytest

from mendcode.api.daemon import Effects
from mendcode.daemon.commands import languages, programs, searches
from mendcode.daemon.commands.uncertain import uncertainties
from mendcode.daemon.permissions import reasons_to_ask
from mendcode.daemon.rules import Rules


def everyday(lab, label):
    return [line[2:] for line in lab.table("everyday.txt") if line[0] == label]


def test_smart_passes_nearly_all_that_only_reads_and_nothing_else(lab):
    reading, others = everyday(lab, "r"), everyday(lab, "x")
    misses = lab.unexpected("allow", reading)
    assert len(reading) >= 150 and len(misses) <= 0.05 * len(reading), misses
    assert not lab.unexpected("ask", others)


def test_smart_passes_no_indirect_route(lab):
    for name in (".env", "run", "ls", "dashes/-of", "spaces/a /etc/passwd", "bare/HEAD", "nested/.git/HEAD"):
        lab.write(name, "KEY=value")
    (lab.home / "notes").touch()
    (lab.project / "links").mkdir()
    for name, target in {"links/out": lab.home / "notes", "links/home": lab.home, "innocent": ".env"}.items():
        (lab.project / name).symlink_to(target)
    commands = lab.table("indirect.txt")
    assert len(commands) >= 150 and not lab.unexpected("ask", commands)


@pytest.mark.interop
def test_saving_the_offers_lets_the_same_command_pass(lab):
    offered = 0
    for mode in ("ask", "smart"):
        for command in [*everyday(lab, "x"), *everyday(lab, "r")[::4], *lab.table("indirect.txt")]:
            if offers := lab.decide(command, mode=mode).offers:
                offered += 1
                assert lab.decide(command, mode=mode, allow=offers).verdict == "allow", (command, offers)
                assert not any(re.match(r"shell\((python3?|(ba)?sh|npx|sudo|env|git|find|sed) \*", o) for o in offers)
    assert offered > 150


@pytest.mark.interop
def test_in_real_bash_what_passes_changes_nothing_and_runs_no_other_program(lab):
    shutil.rmtree(lab.project / ".git")
    setup = "git init -qb main && git add . && git -c user.name=a -c user.email=a@example.com commit -qm first"
    subprocess.run(setup, shell=True, cwd=lab.project, env=lab.environment, check=True)
    lab.write("src/util.py", "changed\n")
    # Only programs that the tables know are real. Any other name reaches the canary.
    folder, canary = lab.root / "bin", lab.root / "canary"
    folder.mkdir()
    for name in {*programs.READERS, *programs.LISTERS, *programs.PRINTERS, *programs._SPECIAL, "xargs", "timeout"}:
        (folder / name).symlink_to(shutil.which(name) or shutil.which("true"))
    for name in ("python3", "node", "npm", "gcc"):
        (folder / name).symlink_to(shutil.which("true"))
    passed = [command for command in everyday(lab, "r") if lab.decide(command).verdict == "allow"]
    lines = [f"command_not_found_handle() {{ echo $1 >> {canary}; }}", *(f"(eval {shlex.quote(c)})" for c in passed)]

    def state():
        # git status may refresh the times that its index remembers.
        paths = (
            path for path in lab.root.rglob("*") if path.name not in ("index", ".git") and folder not in path.parents
        )
        return {path: (path.stat().st_mtime_ns, path.stat().st_mode, path.stat().st_size) for path in paths}

    before, environment = state(), lab.environment | {"PATH": str(folder), "GIT_PAGER": "cat"}
    done = subprocess.run(
        [shutil.which("bash"), "-c", "\n".join(lines)],
        cwd=lab.project,
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
    )
    assert state() == before and not canary.exists()
    assert b"def main" in done.stdout and b"syntax error" not in done.stderr


def test_an_option_said_to_take_a_value_does_so_in_the_real_program(lab):
    """Otherwise the word after it would be a file or an option that nothing checked."""
    tables = {**programs.READERS, **programs.LISTERS, "grep": searches.GREP, "rg": searches.RIPGREP}
    tables |= {"sed": languages.SED, "diff": programs._DIFF}
    wrong = []
    for program, table in tables.items():
        with contextlib.suppress(FileNotFoundError):
            environment = {"PATH": os.environ["PATH"], "LC_ALL": "C"}
            for entry in (each for each in table.split() if each[-1] in ":<"):
                for option in [entry[:-1]] if entry.startswith("--") else [f"-{letter}" for letter in entry[1:-1]]:
                    done = subprocess.run(
                        [program, option], env=environment, cwd=lab.project, input=b"", capture_output=True
                    )
                    wrong += [] if done.returncode else [f"{program} {option}"]
    assert not wrong


def test_a_reviewing_model_is_shown_only_what_is_merely_unfamiliar(lab):
    lab.write(".env", "KEY=value")
    workspace = lab.workspace()

    def is_shown(command):
        reasons = reasons_to_ask("shell", Effects(command=command), workspace, Rules(workspace), lab.scratch)
        return bool(reasons) and reasons <= uncertainties(command, lab.project, workspace)

    routine = ["npm test", "CI=1 pytest -q tests/test_app.py | tail -3", "cd src && go vet ./...", "./check --fast"]
    assert [command for command in routine if not is_shown(command)] == []
    risky = """rm data.csv; npm install left-pad; git push; sudo make; curl example.org; tool https://example.org
    tool .env; tool ../home; tool -o/tmp/x; ../tool; /opt/tool; tool $KEY; tool *.csv; tool > out; python -c 'f()'
    sed -i s/a/b/ data.csv; env; LD_PRELOAD=x make; cd .. && make; make && rm -r docs; make | sh; tool `id`"""
    assert [command for command in re.split(r"; |\n +", risky) if is_shown(command)] == []
