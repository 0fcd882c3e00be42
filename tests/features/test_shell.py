import os
import pty
import re
import signal
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from mendcode.features.shell.output import MAX_SPILL_BYTES, Output
from mendcode.system.secrets import Mask
from support.exchange import call
from support.product import KEY, eventually, is_alive


def shell(command, **more):
    return call("shell", command=command, **more)


def pid_in(product, name="pid"):
    return int(eventually(lambda: (product.project / name).exists() and product.read(name)))


def test_output_status_and_directory(product):
    product.write("sub/f", "")
    results = product.tools(
        shell("echo out; echo err >&2; echo $#; exit 3"),
        shell("true"),
        shell("cd sub"),
        shell("pwd; cd /"),
        shell("pwd; rm -r ../sub"),
        shell("pwd"),
        shell("kill -9 $$"),
        shell("x" * 200_000),
    )
    assert results[:2] == ["out\nerr\n0\n[exit code 3]", "(no output)"]
    assert results[3].startswith(f"{product.project}/sub\n[/ is outside the project")
    assert (
        results[5] == f"{product.project}\n[{product.project}/sub no longer exists, so this ran in {product.project}]"
    )
    assert "killed by signal 9" in results[6] and "over 120 KiB" in results[7]


@pytest.mark.parametrize(
    "start",
    [
        "sleep 300 &",
        "setsid sleep 300 &",
        "sleep 300 >/dev/null 2>&1 &",
        "setsid sleep 300 >/dev/null 2>&1 &",
        "timeout 300 sleep 300 >/dev/null 2>&1 &",
    ],
)
def test_a_command_ends_with_its_shell_and_what_survives_is_a_job(product, start):
    started, listed, killed, check = product.tools(
        shell(f"{start} echo $! > pid; echo ok"),
        call("shell_output"),
        call("shell_kill", id=1),
        shell("cut -d' ' -f3 /proc/$(cat pid)/stat 2>/dev/null | grep -v Z || echo gone"),
    )
    assert started.startswith("ok\n[What it left running is job 1.")
    assert "is running" in listed and "was stopped" in killed and check == "gone"


def test_a_survivor_is_still_drained(product):
    _, output = product.tools(shell("(sleep 0.5; seq 200000) & echo ok"), call("shell_output", id="1", wait=60))
    assert "has ended" in output and output.endswith("200000")


def test_nothing_waits_for_a_pager_an_editor_or_a_terminal(product):
    leader, follower = pty.openpty()
    waits = "sleep 300"
    git = "git -c user.name=t -c user.email=t@example.test"
    results = product.tools(
        shell("cat; echo read"),
        shell(f"git init -q && {git} commit -q --allow-empty -m first && git -p log --format=%s"),
        shell(f"{git} commit --allow-empty"),
        shell("read x < /dev/tty"),
        env=dict.fromkeys(["PAGER", "GIT_PAGER", "EDITOR", "GIT_EDITOR"], waits),
        stdin=follower,
        preexec_fn=lambda: os.close(os.open(os.ttyname(follower), os.O_RDWR)),  # makes it the controlling terminal
    )
    os.close(leader), os.close(follower)
    assert results[0] == "read" and results[1].endswith("first")
    assert (
        "-m or -F" in results[2] and "No such device" in results[3] and "Give the user the exact command" in results[3]
    )


def test_a_timeout_kills_what_ignores_sigterm_and_returns_partial_output(product):
    stubborn = "(trap '' TERM; echo $BASHPID > pid; sleep 300) & setsid sleep 300 >/dev/null 2>&1 & echo $! > other"
    [result] = product.tools(shell(f"echo before; {stubborn}; wait", timeout=1))
    assert result.startswith("before\n") and "timed out after 1 s" in result
    assert not is_alive(pid_in(product)) and not is_alive(pid_in(product, "other"))


def test_commands_die_with_a_killed_agent(product, server):
    server.script(
        shell("sleep 300 & echo $! > job", background=True),
        shell("(setsid sleep 300 >/dev/null 2>&1 & echo $! > far); timeout 300 sleep 300 & echo $! > pid; wait"),
    )
    process = product.start("run", "go", "-d")
    pids = pid_in(product), pid_in(product, "job"), pid_in(product, "far")
    process.kill()
    assert eventually(lambda: not any(map(is_alive, pids)))


def test_the_next_daemon_ends_what_outlived_the_watchdog_too(product, server):
    server.script(shell("echo $$ > pid; sleep 300"))
    process = product.start("run", "go", "-d")
    pid = pid_in(product)
    eventually(lambda: any(f" {pid}:" in path.read_text() for path in product.data.glob("processes")))
    [watchdog] = [child for child in psutil.Process(process.pid).children() if child.pid != pid]
    watchdog.send_signal(signal.SIGKILL)
    process.kill()
    process.wait()
    assert is_alive(pid)
    product.cli("session", "list")
    assert eventually(lambda: not is_alive(pid))


@pytest.mark.interop
def test_endless_output_is_bounded_in_the_result_and_on_disk(product):
    [result] = product.tools(shell("echo first; yes 0123456789 | head -c 40000000; echo; echo last"))
    assert len(result) < 32_000 and result.startswith("first\n") and result.endswith("\nlast")
    spill = Path(re.search(r"\(its first 16 MiB\) is saved in (\S+)\]", result)[1])
    assert spill.stat().st_size == MAX_SPILL_BYTES
    [read] = product.tools(call("read", path=str(spill), limit=1), flags=("--continue",))
    assert read.startswith("1\tfirst")


def test_escapes_progress_bars_and_binaries(product):
    colour, progress, binary, separated = product.tools(
        shell(r"printf '\033[31mred\033[0m \033]0;title\007ok\r\n'"),
        shell(r"printf '%s%%\r' $(seq 40000); printf '\033[K\ndone\n'"),
        shell("head -c 5000 $BASH"),
        shell(r"printf 'first.txt\0second.txt\0'"),
    )
    assert (colour, progress, binary) == ("red ok", "40000%\ndone", "[binary, 5,000 bytes]")
    assert separated == "first.txt\nsecond.txt"


def test_text_around_binary_output_is_kept(product):
    [result] = product.tools(shell("echo before; cat $BASH; echo FAILED test_x"))
    assert re.fullmatch(r"before\n\[binary, [\d,]+ bytes\]\nFAILED test_x", result), result[:300]


def test_text_between_binary_stretches_is_kept():
    output = Output(SimpleNamespace(mask=Mask({})))
    output.feed(b"start\n" + bytes(2000) + b"ERROR here\n" * 1500 + bytes(2000) + b"done\n")
    assert (
        output.take(is_final=True)
        == "start\n[binary, 2,000 bytes]\n" + "ERROR here\n" * 1500 + "[binary, 2,000 bytes]\ndone"
    )


def test_a_stranger_that_reads_a_commands_output_is_not_killed_with_it(product, server):
    server.script(shell("echo $$ > pid; sleep 300"))
    process = product.start("run", "go", "-d")
    with open(f"/proc/{pid_in(product)}/fd/1") as output:
        stranger = product.start("run", "-", stdin=output)
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130 and stranger.wait() == 2  # it ended by itself, for want of a prompt


def test_a_script_may_use_any_small_descriptor(product):
    product.tools(shell('for n in $(seq 3 60); do eval "exec $n>>out"; done; echo data >&17'))
    assert product.read("out") == b"data\n"


def test_files_get_the_clients_umask(product):
    product.cli("daemon", "start", umask=0)
    product.tools(shell("touch ran"), call("write", path="folder/written", content=""), umask=0o027)
    modes = [(product.project / name).stat().st_mode & 0o777 for name in ("ran", "folder", "folder/written")]
    assert modes == [0o640, 0o750, 0o640]


def test_a_wake_up_leaves_the_output_readable_and_borrows_no_later_permission(product, server):
    os.mkfifo(product.project / "gate")
    job = "seq 2000; echo THE_ERROR; seq 2000; cat gate"
    product.configure(permissions={"allow": [f"shell({job})"]})
    product.daemon()
    product.tools(shell(job, background=True), flags=())
    session = product.run("unrelated", "--continue", "-d")["session"]
    client = product.connect()
    client.call("session.subscribe", session=session)
    server.script(call("shell_output", id="1"), shell("touch ran"))
    (product.project / "gate").write_text("")
    client.until("turn.finished")
    *_, output, refused = server.requests[-1].results
    assert "THE_ERROR" in output and "needs the user's approval" in refused


def test_output_is_the_same_however_it_is_split():
    data = "é\x1b[1;31m汉\x1b[0m\r\n10%\r100%\n😀".encode()
    for size in range(1, 8):
        output = Output(SimpleNamespace(mask=Mask({})))
        for start in range(0, len(data), size):
            output.feed(data[start : start + size])
        assert output.take(is_final=True) == "é汉\n100%\n😀"


def test_a_job_takes_input_and_can_be_waited_for(product, server):
    results = product.tools(
        shell("while read -r line; do echo got $line; done; exit 4", background=True),
        call("tool_call", name="shell_input", arguments={"id": "1", "text": "hi\n", "close": True}),
        call("shell_output", id="1", wait=60),
        call("shell_input", id="1", text="late\n"),
        call("shell_kill", id="9"),
    )
    assert "got hi" in results[1] + results[2] and "ended with exit code 4" in results[2]
    assert "takes no input" in results[3] and "There is no job '9'" in results[4]


def test_a_job_that_ends_wakes_the_session_once_without_polling(product, server):
    os.mkfifo(product.project / "gate")
    server.script(shell("cat gate; exit 2", background=True), "Waiting.", "It failed.")
    product.daemon()
    session = product.run("build", "-d")["session"]
    client = product.connect()
    client.call("session.subscribe", session=session)
    assert len(server.requests) == 2 and client.call("session.get", session=session)["background"]
    (product.project / "gate").write_text("the tail\n")
    assert client.until("turn.finished")["status"] == "completed"
    assert len(server.requests) == 3
    assert "ended with exit code 2" in server.requests[-1].last and "the tail" in server.requests[-1].last


def test_a_hosting_run_stops_its_jobs_and_says_so(product):
    product.tools(shell("echo $$ > pid; sleep 300", background=True), shell("until [ -s pid ]; do sleep 0.01; done"))
    assert "Stopping 1 background job" in product.last_run["stderr"]
    assert not is_alive(pid_in(product))


def test_commands_get_the_calling_clients_environment_less_provider_keys(product):
    product.cli("daemon", "start", env={"FROM_DAEMON": "1"})
    venv = product.root / "venv"
    venv.mkdir()
    (venv / "python3").write_text("#!/bin/sh\necho from the venv\n")
    (venv / "python3").chmod(0o755)
    (product.home / ".bash_profile").write_text("PATH=/nowhere")
    client = {"PATH": f"{venv}:{product.bin}", "MINE": "caf\udce9", "GROQ_API_KEY": "gsk_unused_key"}
    show = shell('python3; echo "[$FROM_DAEMON$LAB_KEY$GROQ_API_KEY$VIRTUAL_ENV]" ${#MINE} $PATH')
    assert product.tools(show, env=client) == [f"from the venv\n[] 4 {client['PATH']}"]
    assert b"gsk_unused" not in b"".join(path.read_bytes() for path in product.data.glob("mendcode.db*"))
    product.configure(shell={"passEnv": ["LAB_KEY"]})
    assert product.tools(shell("echo $LAB_KEY $MINE | tee seen")) == ["‹hidden›"]
    assert product.read("seen").decode().strip() == KEY


def test_live_output_reaches_clients(product, server):
    server.script(shell("echo early; sleep 300"))
    product.daemon()
    client = product.connect()
    session = product.prompt(client, flags={"permissionMode": "full"})
    started = client.until("tool.started")
    assert client.until("tool.output") == {
        "session": session,
        "type": "tool.output",
        "call": started["call"],
        "text": "early\n",
    }
    client.call("session.interrupt", session=session)
    assert client.until("turn.finished")["status"] == "interrupted"
