"""The data for the views around the transcript."""

import time
from collections.abc import Iterator

from mendcode import __version__
from mendcode.api.ui.slots import Bar, Footer, Home, Level, Notice, TopBar
from mendcode.api.ui.words import short_path
from mendcode.client.workbench import Workbench
from mendcode.protocol.events import DRIVES_TURNS, OWN_WORK
from mendcode.system.areas import PERSONAL
from mendcode.system.text import counted

_QUEUED_SHOWN = 3


def _directory(workbench: Workbench) -> str:
    return short_path(workbench.chat.directory, None if workbench.remote else workbench.environment.get("HOME"))


def _machine(workbench: Workbench) -> list[tuple[str, Level]]:
    if not (remote := workbench.remote):
        return []
    state, where = workbench.daemon.state, f"{'read-only ' * remote.is_read_only}on {remote.name}"
    if state == "connected" or not workbench.is_ready.is_set():
        return [(where, "success")]
    return [
        (f"reconnecting to {remote.name}", "warning")
        if state == "connecting"
        else (f"cut off from {remote.name}", "error")
    ]


def top_bar(workbench: Workbench) -> TopBar:
    others = list(workbench.surroundings.elsewhere().values())
    waiting = others.count("waiting")
    notes: list[tuple[str, Level]] = [
        *_machine(workbench),
        (f"{waiting} waiting for you" * bool(waiting), "warning"),
        (f"{len(others) - waiting} working" * (len(others) > waiting), "info"),
        ("safe mode" * workbench.preferences.values["safeMode"], "warning"),
        ("isolated: nothing is kept" * workbench.launch.is_isolated, "warning"),
    ]
    chat = workbench.chat
    return TopBar(chat.title, _directory(workbench), [note for note in notes if note[0]], chat.child_of)


def footer(workbench: Workbench, hint: str) -> Footer:
    chat, values, area = workbench.chat, workbench.preferences.values, workbench.preferences.area
    if workbench.daemon.state == "stopped" and workbench.is_ready.is_set():
        signed_out = workbench.preferences.advice.get("signedOut", "signed out")
        hint = hint or (signed_out if workbench.remote else "daemon stopped")
    return Footer(
        values["footer"],
        chat.model or ("no model" if chat.setup else ""),
        chat.setup.get("effort") or "",
        chat.mode,
        workbench.surroundings.branch,
        _directory(workbench),
        values["tier"],
        chat.state.tokens,
        chat.setup.get("contextWindow"),
        hint,
        workbench.preferences.badges,
        [*[f"area {area}"] * (area != PERSONAL), *workbench.notes.shown(are_segments=False)],
        workbench.notes.shown(are_segments=True),
        chat.setup.get("fast", False),
        chat.setup.get("compactAt"),
    )


def home(workbench: Workbench) -> Home:
    chat = workbench.chat
    recent = workbench.surroundings.sessions()[:4]
    is_unconnected = bool(chat.setup and not chat.model and not workbench.remote)
    return Home(__version__, _directory(workbench), chat.model, is_unconnected, recent)


def placeholder(workbench: Workbench, width: int) -> str:
    text = _invitation(workbench)
    return text if len(text) <= width else text[: width + 3].rpartition(" · ")[0] or text


def _invitation(workbench: Workbench) -> str:
    if workbench.remote and workbench.remote.is_read_only:
        return "Read-only · /sessions follows another session · / commands"
    is_child = bool(workbench.chat.child_of)
    if is_child and not workbench.chat.is_busy:
        return f"Ask anything of this child session · {workbench.keymap.key_of('interrupt')} back to the parent"
    if not workbench.chat.is_busy:
        return "Ask anything · / commands" + " · @ files · ! shell" * (not workbench.remote)
    first, second = (workbench.keymap.key_of(action) for action in ("send", "complete"))
    steers, queues = (first, second) if workbench.preferences.values["whileWorking"] == "steer" else (second, first)
    return f"{steers} steers this turn · {queues} queues for after it" + " · ← back to the parent" * is_child


def bar(workbench: Workbench, *, is_asking: bool) -> Bar | None:
    state, stop = workbench.chat.state, (workbench.keymap.key_of("interrupt"), "stop")
    listed = (item for item in state.background if item["kind"] not in (OWN_WORK, DRIVES_TURNS))
    jobs = [item for item in listed if not ("details" in item and workbench.preferences.values["dock"])]
    is_looking_on = bool(workbench.remote and workbench.remote.is_read_only)
    if state.requests and is_looking_on:
        return Bar("waiting", f"Somebody else must answer, as you are read-only: {state.requests[0]['text']}")
    if state.requests:
        return None if is_asking else Bar("waiting", "The agent needs your answer; close this to see it")
    if state.started is not None and workbench.daemon.state != "stopped":
        running = [call["name"] for call in state.calls.values()]
        doing = (
            f"Waiting for {counted(awaited, 'child session')}"
            if (awaited := sum(child["call"] in state.calls for child in state.children))
            else f"Running {running[0]}"
            if running
            else "Compacting"
            if state.compacting
            else "Writing"
            if state.text
            else "Thinking"
            if state.reasoning
            else "Working"
        )
        hints = [] if is_looking_on else [stop, *([("/ps", counted(len(jobs), "job"))] if jobs else [])]
        return Bar("working", state.delay or doing, time.time() - state.started, hints)
    if state.calls:
        return Bar("background", "Your command is running", hints=[stop])
    if driver := next((item for item in state.background if item["kind"] == DRIVES_TURNS), None):
        return Bar("background", driver["label"], hints=[stop])
    if state.children:
        return Bar("background", f"{counted(len(state.children), 'child session')} at work", hints=[("/tasks", "")])
    if jobs:
        return Bar(
            "background", jobs[0]["label"] if len(jobs) == 1 else f"{len(jobs)} background jobs", hints=[("/ps", "")]
        )
    return None


def queue(workbench: Workbench) -> Iterator[Notice]:
    """From the newest."""
    queued = workbench.chat.state.queued
    for index, message in enumerate(queued[: -_QUEUED_SHOWN - 1 : -1]):
        yield Notice(
            message["text"],
            "info",
            "steering" if message["delivery"] == "steer" else "queued",
            [("↑", "edit")] * (not index),
        )
    if len(queued) > _QUEUED_SHOWN:
        yield Notice(f"and {len(queued) - _QUEUED_SHOWN} more", kind="queued")
