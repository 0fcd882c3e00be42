"""/tsm and `mendcode tsm`, with a real tmux server of the test's own, and stand-ins for kitty and WezTerm."""

import contextlib
import json
import shutil
import subprocess
import tempfile

import psutil
import pytest

from support.product import KEY, eventually, is_alive
from support.repository import Repository

BRANCH = "fix#{pid}#(touch${IFS}ran)'\";"
FOLDER = "-a b'\" #{pid} #(touch ran) #[bold] $HOME\\;"


@pytest.fixture
def worktree(product):
    repository = Repository(product.project, product.home)
    repository.commit({"a.txt": "a"})
    repository("worktree", "add", "-q", "-b", BRANCH, path := product.root / FOLDER)
    return path


@pytest.fixture
def tmux(product, missing):
    """Runs a command on the product's default server, or with `socket` on another in the same private folder."""
    program = product.offer("tmux") or missing("tmux")
    folder = product.environment["TMUX_TMPDIR"] = tempfile.mkdtemp(prefix="tsm,")  # short enough for a socket
    sockets = {"default"}

    def run(*arguments, socket="default", env=product.environment):
        sockets.add(socket)
        argv = [program, "-L", socket, *arguments]
        return subprocess.run(argv, env=env, capture_output=True, text=True, timeout=30).stdout.removesuffix("\n")

    yield run
    for each in sockets:
        for pid in run("list-panes", "-a", "-f", "#{!=:#{pane_dead},1}", "-F", "#{pane_pid}", socket=each).split():
            with contextlib.suppress(psutil.NoSuchProcess):  # it ended with the one before
                psutil.Process(int(pid)).kill()
        run("kill-server", socket=each)
    shutil.rmtree(folder)


def program_in(tmux, target, **server):
    process = psutil.Process(int(tmux("display", "-p", "-t", target, "#{pane_pid}", **server)))
    # One reading: a command line is empty for a moment during exec.
    eventually(lambda: "-E" in (words := process.cmdline()) and "tmux" not in words[0].rpartition("/")[2])
    return process


@pytest.mark.interop
def test_outside_tmux_the_newest_own_session_opens_and_outlives_the_daemon(product, client, worktree, tmux):
    def session(title, cwd, **params):
        return client.call("session.create", cwd=str(cwd), title=title, **params)["id"]

    def call(action, **params):
        return client.call(f"tsm.{action}", **product.place, **params)

    (worktree / "sub").mkdir()
    older, own = session("Older", worktree), session("Mend the login", worktree / "sub")
    session("Child", worktree, childOf=own)
    elsewhere = session("Elsewhere", product.project)
    assert "tsm setup" in product.cli("tsm", "open", BRANCH, status=1).stderr
    assert product.json("tsm", "setup")["mux"] == "tmux"

    opened = product.json("tsm", "open", BRANCH)
    assert (opened["session"], opened["attach"], opened["lacking"]) == (own, "tmux attach -t mendcode", [])
    assert tmux("list-windows", "-a", "-F", "#{session_name} #{window_name}") == f"mendcode {BRANCH}"
    process = program_in(tmux, "mendcode:")
    assert process.cwd() == str(worktree / "sub") and process.environ()["LAB_KEY"] == KEY
    assert KEY not in " ".join(process.cmdline() + process.parent().cmdline()) + tmux("show-messages")

    refused = str(client.refusal("tsm.open", **product.place, target="nosuch"))
    assert f"a worktree (main, {BRANCH})" in refused

    eventually(lambda: "Mend the login" in tmux("capture-pane", "-p", "-t", "mendcode:"))
    first = tmux("display", "-p", "-t", "mendcode:", "#{window_id}")
    product.write("mendcode.json", "{")  # so the second window's mendcode cannot start
    client.call("tsm.open", cwd=str(product.home), environment=product.environment, target=elsewhere)
    eventually(lambda: tmux("display", "-p", "-t", "mendcode:", "#{window_name} #{pane_dead}") == "main 1")
    eventually(lambda: "mendcode.json" in tmux("capture-pane", "-pJ", "-S-", "-t", "mendcode:"))
    (product.project / "mendcode.json").unlink()

    for target in (FOLDER, str(worktree), f"../{FOLDER}/"):
        assert call("open", target=target)["session"] == own
    assert call("open", target=older[:8].upper())["session"] == older

    assert call("deactivate")["mux"] == "tmux"
    assert "tsm activate" in str(client.refusal("tsm.open", **product.place, target=own))
    assert call("activate")["isActive"] and call("remove")["mux"] is None
    assert len(client.call("session.list")) == 4 and worktree.is_dir() and not [*product.root.rglob("ran")]
    daemon = product.daemon_pid()
    client.call("daemon.stop")
    eventually(lambda: not is_alive(daemon))
    assert is_alive(process.pid) and "Mend the login" in tmux("capture-pane", "-p", "-t", first)


def test_inside_tmux_the_window_is_beside_this_one_and_a_missing_key_is_told(product, client, worktree, tmux, window):
    keyless = {name: value for name, value in product.environment.items() if name != "LAB_KEY"}
    for name in ("mine", "newer"):
        tmux("new-session", "-d", "-s", name, "sleep", "600", socket="other", env=keyless)
    where = tmux("display", "-p", "-t", "mine:", "#{socket_path},#{pid},0 #{pane_id}", socket="other").split()
    inside = {"TMUX": where[0], "TMUX_PANE": where[1], "MENDCODE_CAP_TOKENS": "9000"}

    only = window("--plain", size=(200, 80), env=inside, wait="Type a message")
    steps = {"/tsm": "1. Use tmux", "1": f"2. {BRANCH}", "2": "does not get your LAB_KEY", "/tsm doctor": "keys, warn"}
    for line, shown in steps.items():
        only.write(f"{line}\n")
        only.shows(shown)
    assert tmux("list-windows", "-t", "mine:", "-F", "#{window_name}", socket="other").split("\n")[1:] == [BRANCH]
    process = program_in(tmux, "mine:", socket="other")
    assert process.cmdline()[-5:] == ["--dir", str(product.data), "--cwd", str(worktree), "--plain"]
    assert process.environ()["MENDCODE_CAP_TOKENS"] == "9000" and "LAB_KEY" not in process.environ()
    staying = tmux("list-windows", "-a", "-F", "#{remain-on-exit}", socket="other")
    assert staying.split() == ["off", "failed", "off"]
    assert not tmux("list-sessions") and not [*product.root.rglob("ran")]

    gone = product.environment | {"TMUX": f"{product.root}/gone,1,0"}
    refused = client.refusal("tsm.open", cwd=str(product.project), environment=gone, target=".")
    assert "no tmux server answers" in str(refused)


def test_kitty_and_wezterm_get_their_command_lines_and_a_project_has_no_say(product, client, worktree):
    def call(action, method=client.call, env=None, **params):
        return method(
            f"tsm.{action}", cwd=str(product.project), environment=product.environment | (env or {}), **params
        )

    product.write("bin/kitty", "#!/bin/sh\ntouch ran").chmod(0o755)
    product.write("mendcode.json", json.dumps({"tsm": {"mux": "kitty"}}))
    product.environment["PATH"] = f"{product.project}/bin:{product.bin}"
    assert "Install one" in str(call("setup", client.refusal))
    assert "not on your PATH" in str(call("activate", client.refusal, mux="kitty"))
    assert "tmux, kitty, wezterm" in product.cli("tsm", "activate", "--mux", "screen", status=2).stderr

    record, desktop = product.root / "record", {"DISPLAY": ":stand-in", "TMUX": "old,1,0"}
    for name in ("kitty", "wezterm"):
        product.install(
            name,
            f"""[ "$1" = --version ] && echo {name} 1.0 && exit
            [ "$FAILS" ] && echo "cannot open the display" >&2 && exit 1
            printf '%s\\n' "$(pwd)" "$LAB_KEY" "$TMUX" "$PATH" "$@" >{record}""",
        )
    assert call("setup", env={"WEZTERM_PANE": "1"})["mux"] == "wezterm"
    checks = product.json("tsm", "doctor", status=1)["checks"]
    assert [each["status"] for each in checks] == ["ok", "info", "info", "error", "ok"]
    assert "no display" in checks[3]["text"] and call("doctor", env=desktop)["ok"]

    for name, options in ("wezterm", ["start", "--always-new-process", "--cwd", str(worktree), "--"]), ("kitty", []):
        call("activate", mux=name)
        assert call("open", env=desktop, target=str(worktree))["session"] is None
        given = eventually(lambda: record.exists() and record.read_text().splitlines())
        record.unlink()
        assert given[:4] == [str(worktree), KEY, "", str(product.bin)] and given[4:-9] == options
        assert given[-6:] == ["-m", "mendcode", "--dir", str(product.data), "--cwd", str(worktree)]
    failure = call("open", client.refusal, desktop | {"FAILS": "1"}, target=".")
    assert "cannot open the display" in str(failure) and not [*product.root.rglob("ran")]

    shutil.rmtree(worktree)
    assert "is gone" in str(call("open", client.refusal, target=BRANCH))
