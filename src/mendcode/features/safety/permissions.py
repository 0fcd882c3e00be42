"""/permissions: the mode, the rules, and the reason for any decision."""

from collections.abc import Sequence

from mendcode.api.client import UserError
from mendcode.api.client.dialogs import Input, Picker, Report
from mendcode.api.client.terminal import Terminal, Word, is_restricted
from mendcode.api.ui.slots import Check, Choice
from mendcode.api.ui.words import MODES
from mendcode.protocol.events import Event

_VERDICTS = {"allow": ("ok", "Runs"), "ask": ("warning", "Asks"), "deny": ("error", "Is refused")}
_RECENT = 40
_ACTIONS = [
    Word("why", "Why the latest calls ran, asked or were refused"),
    Word("explain", "What would happen to a command", needs_more=True),
    Word("rules", "List and remove rules"),
    *(
        Word(kind, f"Save {'a' if kind == 'deny' else 'an'} {kind} rule here", needs_more=True)
        for kind in ("allow", "deny")
    ),
]


def words(terminal: Terminal, earlier: Sequence[str]) -> list[Word]:
    return [] if earlier else [*_modes(terminal), *_actions(terminal)]


def _modes(terminal: Terminal) -> list[Word]:
    return [Word(mode, about) for mode, (_, about) in MODES.items() if mode != "full" or not is_restricted(terminal)]


def _actions(terminal: Terminal) -> list[Word]:
    """The rules are read and changed only on the daemon's own machine."""
    return _ACTIONS[:1] if terminal.remote else _ACTIONS


async def permissions(terminal: Terminal, arguments: str) -> None:
    word, _, rest = arguments.partition(" ")
    word, rest = word.lower() or await _choose(terminal), rest.strip()
    offered = [each.text for each in words(terminal, [])]
    if terminal.remote and word and (rest or word not in offered):
        raise UserError(f"From another machine, /permissions takes only one of {', '.join(offered)}.")
    if word in _VERDICTS and (rest or word != "ask"):
        await _add(terminal, word, rest)
    elif word in MODES and not rest:
        await terminal.chat.configure(permissionMode=word)
        terminal.screen.notify(f"{word}: {MODES[word][1]}", "warning" if word == "full" else "info")
    elif word == "rules":
        await _rules(terminal)
    elif word == "why" and not rest:
        await _recent(terminal)
    elif word in ("why", "explain"):
        await _explain(terminal, rest)
    elif word:
        raise UserError(f"The modes are {', '.join(MODES)}. There is also {', '.join(w.text for w in _ACTIONS)}.")


async def _choose(terminal: Terminal) -> str:
    current = terminal.chat.setup["permissionMode"]
    choices = [Choice(name, name, about, is_current=name == current) for name, about, _ in _modes(terminal)]
    choices += [Choice(f"{word.text.title()}…", word.text, word.help) for word in _actions(terminal)[:3]]
    about = "Lasts through /new, except full." + " /settings has the default." * (not terminal.remote)
    picked = await terminal.screen.pick(Picker("Permission mode", choices, about, current, None))
    return str(picked.value) if picked else ""


async def _add(terminal: Terminal, kind: str, rule: str) -> None:
    example = "Such as shell(npm test *), read(secrets/**) or webfetch(domain:example.org)."
    if rule := rule or await terminal.screen.ask(Input(f"New {kind} rule", example)) or "":
        await terminal.chat.call("permissions.add", kind=kind, rule=rule)
        terminal.screen.notify(f"Saved for this project: {kind} {rule}", "success")


async def _rules(terminal: Terminal) -> None:
    about = f"Deny beats ask, and ask beats allow. Rules for every project go in {terminal.settings.file}."
    while True:
        rules = await terminal.chat.call("permissions.list")
        choices = [
            Choice(each["rule"], each, note="saved here" if "id" in each else f"{each['source']} settings", group=kind)
            for kind in reversed(_VERDICTS)
            for each in rules
            if each["kind"] == kind
        ]
        empty = "No rule matches. Add one with /permissions allow RULE, or with Always in an approval."
        picker = Picker("Permission rules", choices, about, keys={"enter": "", "ctrl+d": "remove"}, empty=empty)
        if not (picked := await terminal.screen.pick(picker)) or picked.key == "enter":
            return
        if picked.value and "id" in picked.value:
            await terminal.chat.call("permissions.remove", id=picked.value["id"])
        elif picked.value:
            raise UserError(f"That rule is in {picked.value['path']}. Remove it there.")


async def _recent(terminal: Terminal) -> None:
    checks: list[Check] = []
    async for event in terminal.chat.events("tool.finished"):
        checks += _decision(event)
        if len(checks) >= _RECENT:
            break
    if not checks:
        raise UserError("No call has been decided in this session yet. Try /permissions explain COMMAND.")
    await terminal.screen.show(Report("Decisions, newest first", checks))


def _decision(event: Event) -> list[Check]:
    if refusal := event.get("refused"):
        lead = "Needed approval" if refusal["needsApproval"] else "Not run"
        return [Check(event["name"], "error", f"{event.get('summary', '')}\n{lead}, because {refusal['reason']}.")]
    return (
        [Check(event["name"], "ok", f"{event['summary']}\nRan, because {event['allowed']}.")]
        if "allowed" in event
        else []
    )


async def _explain(terminal: Terminal, text: str) -> None:
    about = "A command; or read PATH, write PATH, or a URL. Nothing is run."
    if not (text := text or await terminal.screen.ask(Input("Explain what?", about)) or ""):
        return
    word, _, rest = text.partition(" ")
    tool, arguments = "shell", {"command": text}
    if word in ("read", "write", "edit") and rest:
        tool, arguments = ("read", {"path": rest}) if word == "read" else ("write", {"path": rest, "content": ""})
    elif text.startswith(("http://", "https://")):
        tool, arguments = "webfetch", {"url": text}
    session, place = await terminal.chat.require(), terminal.chat.place()
    caller = {key: place[key] for key in ("environment", "umask", "flags")}
    found = await terminal.daemon.call("permissions.explain", session=session, tool=tool, arguments=arguments, **caller)
    status, verb = _VERDICTS[found["verdict"]]
    checks = [Check(tool, "info", text), Check(found["permissionMode"], status, f"{verb}, because {found['reason']}.")]
    checks += [Check("to allow it", "info", f"/permissions allow {rule}") for rule in found["offers"]]
    if found["verdict"] != "allow" and found["allowedIn"]:
        checks.append(Check("runs unasked in", "info", f"{found['allowedIn']} mode"))
    await terminal.screen.show(Report("Permission", checks))
