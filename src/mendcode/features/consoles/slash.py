"""/console and /org."""

import contextlib
from collections.abc import Sequence

from mendcode.api.client import UserError
from mendcode.api.client.dialogs import Input, Picker, Report
from mendcode.api.client.terminal import Terminal, Word
from mendcode.api.ui.slots import Check, Choice
from mendcode.features.consoles import listener
from mendcode.features.consoles.keychain import THIS_MACHINE, Keychain
from mendcode.system.desktop import open_secret_link
from mendcode.system.errors import UsageError
from mendcode.system.machines import Address, SignIn, address_of
from mendcode.system.text import counted

_INSECURE = "--insecure"
_USAGE = "Say /console, /console URL [--name NAME], status, stop, link or logout. The password is asked for afterwards."
_SIGN_IN = object()


def _parsed(terminal: Terminal, arguments: str) -> tuple[Keychain, list[str]]:
    words = arguments.lower().split()
    keychain = Keychain(terminal.settings.file.parent, terminal.environment, allows_plain=_INSECURE in words)
    return keychain, [word for word in words if word != _INSECURE]


def _saved_words(terminal: Terminal) -> list[Word]:
    with contextlib.suppress(UserError):  # the command itself says what is wrong with the file
        return [Word(each.owner, each.address) for each in _parsed(terminal, "")[0].saved.listed()]
    return []


def console_words(terminal: Terminal, earlier: Sequence[str]) -> list[Word]:
    if earlier:
        return _saved_words(terminal) if list(earlier) == ["logout"] else []
    return [
        Word("status", "Where it is, and the machines that you are signed in to"),
        Word("link", "A one-time login link, for another browser"),
        *([] if terminal.remote else [Word("stop", "Stop this machine's console")]),
        Word("login", "Sign in to another machine"),
        Word("logout", "Sign out of one, and revoke its token"),
        *_saved_words(terminal),
    ]


def org_words(terminal: Terminal, earlier: Sequence[str]) -> list[Word]:
    return [] if earlier else [Word(THIS_MACHINE, "This machine"), *_saved_words(terminal)]


async def console(terminal: Terminal, arguments: str) -> None:
    keychain, words = _parsed(terminal, arguments)
    match words:
        case [] | ["link"] if terminal.remote:
            await _open_attached(terminal, keychain, terminal.remote.sign_in, may_browse=not words)
        case [] | ["link"]:
            await _open_here(terminal, may_browse=not words)
        case ["status"]:
            await _status(terminal, keychain)
        case ["stop"]:
            await _stop(terminal)
        case ["logout", *name] if len(name) < 2:
            await _sign_out(terminal, keychain, "".join(name))
        case ["login"]:
            await _sign_in_anywhere(terminal, keychain)
        case ["login", url] | [url] if ":" in url:
            await _sign_in(terminal, keychain, address_of(url, allows_plain=keychain.allows_plain))
        case ["login", url, "--name", name] | [url, "--name", name]:
            await _sign_in(terminal, keychain, address_of(url, allows_plain=keychain.allows_plain), name)
        case [name] if name == THIS_MACHINE:
            _require_this_machine(terminal)
            await _open_here(terminal, may_browse=True)
        case [name]:
            await _open_there(terminal, await keychain.read(name), may_browse=True)
        case _:
            raise UsageError(_USAGE)


async def org(terminal: Terminal, arguments: str) -> None:
    keychain, words = _parsed(terminal, arguments)
    if len(words) > 1:
        raise UsageError("Say /org, or /org NAME.")
    attached = terminal.remote and terminal.remote.sign_in
    if not (chosen := words[0] if words else await _pick_machine(terminal, keychain)):
        return
    if chosen is _SIGN_IN:
        await _sign_in_anywhere(terminal, keychain)
        return
    wanted = None if chosen == THIS_MACHINE else await keychain.read(str(chosen))
    if wanted == attached:
        terminal.screen.notify(f"This terminal is on {wanted.name if wanted else 'this machine'} already.")
    else:
        await _attach(terminal, wanted)


async def _pick_machine(terminal: Terminal, keychain: Keychain) -> object:
    url = terminal.remote and terminal.remote.sign_in.address.url
    choices = [Choice("This machine", THIS_MACHINE, is_current=not url)]
    choices += [Choice(e.owner, e.owner, e.address, is_current=e.address == url) for e in keychain.saved.listed()]
    current = next((choice.value for choice in choices if choice.is_current), None)
    about = "This terminal attaches to the one that you choose. Turns that are running go on."
    picked = await terminal.screen.pick(
        Picker("Machine", [*choices, Choice("Sign in to another…", _SIGN_IN)], about, current, None)
    )
    return picked and picked.value


async def _attach(terminal: Terminal, sign_in: SignIn | None) -> None:
    terminal.screen.notify(f"Attaching to {sign_in.name if sign_in else 'this machine'}…")
    await terminal.attach(sign_in)


async def _sign_in_anywhere(terminal: Terminal, keychain: Keychain) -> None:
    about = "HOST:PORT or https://HOST, as `mendcode web` on that machine prints it."
    if url := await terminal.screen.ask(Input("Address of the other machine", about)):
        await _sign_in(terminal, keychain, address_of(url, allows_plain=keychain.allows_plain))


async def _sign_in(terminal: Terminal, keychain: Keychain, address: Address, name: str = "", why: str = "") -> None:
    keychain.check_name(name, address)
    about = why or "Its console's password, or a token from `mendcode token create` there. Only a token is kept."
    may_use_keyring = terminal.settings.values["keyStore"] == "auto"
    while secret := await terminal.screen.ask(Input(f"Sign in to {address.url}", about, is_hidden=True)):
        try:
            made, rights = await keychain.sign_in(address, secret, name, may_use_keyring=may_use_keyring)
        except listener.Denied as error:
            about = str(error)
            continue
        if terminal.remote and terminal.remote.sign_in.address == address:  # its token is no longer the one to use
            await _attach(terminal, made)
            return
        choices = [Choice("Attach this terminal to it", "attach"), Choice("Open its console", "open")]
        about = f"{address.url}: {rights.text}. /org switches between machines."
        picker = Picker(f"Signed in to {made.name}", [*choices, Choice("Stay here", "")], about, query=None)
        if (picked := await terminal.screen.pick(picker)) and picked.value == "attach":
            await _attach(terminal, made)
        elif picked and picked.value:
            await _open_there(terminal, made, may_browse=True)
        return


async def _sign_out(terminal: Terminal, keychain: Keychain, name: str) -> None:
    if not name:
        if not (choices := [Choice(each.owner, each.owner, each.address) for each in keychain.saved.listed()]):
            raise UserError("You are not signed in anywhere.")
        about = "Its token is revoked there, and forgotten here."
        if not (picked := await terminal.screen.pick(Picker("Sign out of", choices, about, query=None))):
            return
        name = picked.value
    name, warning = await keychain.sign_out(name)
    terminal.screen.notify(f"Signed out of {name}. {warning}".rstrip(), "warning" if warning else "success")


async def _open_here(terminal: Terminal, *, may_browse: bool) -> None:
    started = await terminal.chat.call("web.start")
    ticket = await terminal.chat.call("web.ticket")
    was_opened = may_browse and _browse(terminal, ticket["link"])
    await _present(terminal, started["url"], None if was_opened else ticket["link"], started["password"])


async def _open_attached(terminal: Terminal, keychain: Keychain, sign_in: SignIn, *, may_browse: bool) -> None:
    try:
        await _open_there(terminal, sign_in, may_browse=may_browse)
    except listener.Denied:
        why = "This terminal's token was revoked. Give the console's password, or another token."
        await _sign_in(terminal, keychain, sign_in.address, why=why)


async def _open_there(terminal: Terminal, sign_in: SignIn, *, may_browse: bool) -> None:
    link = await listener.login_link(sign_in, terminal.environment)
    await _present(terminal, sign_in.address.url, None if may_browse and _browse(terminal, link) else link)


def _browse(terminal: Terminal, link: str) -> bool:
    return open_secret_link(link, terminal.settings.file.parent, terminal.helper_environment)


async def _present(terminal: Terminal, url: str, link: str | None, password: str | None = None) -> None:
    """Without a link, a browser has been opened."""
    opening = f"Opening {url} in the browser. If none comes: /console link"
    if not (link or password):
        terminal.screen.notify(opening, "success")
        return
    about = [f"Password, shown only now: {password}\n`mendcode web password` makes a new one.\n"] * bool(password)
    about.append(f"This link logs you in once, within five minutes:\n{link}" if link else opening)
    offered = {"the password": password, "the link": link}
    choices = [*(Choice(f"Copy {what}", what) for what, text in offered.items() if text), Choice("Close", "")]
    picker = Picker(f"Web console at {url}", choices, "\n".join(about), query=None)
    while (picked := await terminal.screen.pick(picker)) and picked.value:
        await terminal.screen.copy(str(offered[picked.value]), picked.value)
        if not password:  # which cannot be shown again
            return


async def _status(terminal: Terminal, keychain: Keychain) -> None:
    if remote := terminal.remote:
        try:
            rights = await listener.rights_of(remote.sign_in, terminal.environment)
            checks = [Check("attached to", "ok", f"{remote.sign_in.address.url} ({rights.machine}): {rights.text}")]
        except UserError as error:
            checks = [Check("attached to", "error", str(error))]
    else:
        checks = [await _own_status(terminal)]
    checks += [Check(each.owner, "info", f"signed in at {each.address}") for each in keychain.saved.listed()]
    await terminal.screen.show(Report("Consoles", checks))


async def _own_status(terminal: Terminal) -> Check:
    if not (status := await terminal.chat.call("web.status"))["url"]:
        return Check("this machine", "info", "Its console is not running. /console starts it.")
    reach = "for this machine only" if status["isLoopback"] else "open to other machines"
    return Check("this machine", "ok", f"{status['url']}, {reach}; {counted(status['connections'], 'connection')}")


async def _stop(terminal: Terminal) -> None:
    _require_this_machine(terminal)
    was_running = (await terminal.chat.call("web.stop"))["wasRunning"]
    terminal.screen.notify("The web console has stopped." if was_running else "The web console was not running.")


def _require_this_machine(terminal: Terminal) -> None:
    if terminal.remote:
        raise UserError(f"A console is started and stopped on its own machine. /org {THIS_MACHINE} goes to this one.")
