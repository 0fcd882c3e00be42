"""`mendcode console`."""

import asyncio
import contextlib
import getpass

from mendcode.api.client import CommandLine
from mendcode.features.consoles.keychain import THIS_MACHINE, Keychain
from mendcode.features.consoles.listener import login_link
from mendcode.system.console import read_input
from mendcode.system.desktop import open_secret_link
from mendcode.system.errors import UsageError
from mendcode.system.machines import address_of

_MAX_SECRET_BYTES = 1000


def _keychain(command: CommandLine) -> Keychain:
    command.data.prepare()
    return Keychain(command.data.root, command.environment, allows_plain=command.options.insecure)


def open_console(command: CommandLine) -> int:
    name, password = command.options.name or THIS_MACHINE, None
    if name.lower() == THIS_MACHINE:
        url, password, link = _start_here(command)
    else:
        sign_in = asyncio.run(_keychain(command).read(name))
        url, link = sign_in.address.url, asyncio.run(login_link(sign_in, command.environment))
    was_opened = not command.options.no_browser and open_secret_link(link, command.data.root, command.environment)
    lines = [f"The web console is at {url}"]
    if password:
        lines += ["", f"  Password  {password}", "  It is shown only now. `mendcode web password` makes a new one.", ""]
    lines += [f"{'If no browser opens, this' if was_opened else 'This'} link logs you in once, within five minutes:"]
    result = {"url": url, "password": password, "link": link, "opened": was_opened}
    command.report(result, "\n".join([*lines, f"  {link}"]))
    return 0


def _start_here(command: CommandLine) -> tuple[str, str | None, str]:
    if command.options.isolated:
        raise UsageError("--isolated ends with its command, so nothing would be left to serve.")
    channel = command.connect(may_start=True)  # not one that this command hosts, which would end with it
    with contextlib.closing(channel):
        started, ticket = (channel.call(method, command.caller()) for method in ("web.start", "web.ticket"))
    return started["url"], started["password"], ticket["link"]


def login(command: CommandLine) -> int:
    keychain, name = _keychain(command), (command.options.name or "").lower()
    address = address_of(command.options.url, allows_plain=keychain.allows_plain)
    keychain.check_name(name, address)
    secret, may_use_keyring = _secret(command, address.url), command.setting("keyStore") == "auto"
    made, rights = asyncio.run(keychain.sign_in(address, secret, name, may_use_keyring=may_use_keyring))
    command.report(
        {"name": made.name, "url": address.url, **rights._asdict()},
        f"Signed in to {address.url} as {made.name}: {rights.text}.\n"
        f"Attach with: mendcode --connect {made.name}{' --insecure' * address.is_exposed}",
    )
    return 0


def _secret(command: CommandLine, url: str) -> str:
    if command.can_ask:
        with contextlib.suppress(EOFError):
            return getpass.getpass(f"Password or token for {url}: ")
        return ""
    data, _ = read_input(_MAX_SECRET_BYTES, None)
    if len(data) > _MAX_SECRET_BYTES:
        raise UsageError("Standard input is too long for a password or a token.")
    return data.decode("utf-8-sig", "replace")


def logout(command: CommandLine) -> int:
    name, warning = asyncio.run(_keychain(command).sign_out(command.options.name))
    command.report({"name": name, "revoked": not warning}, f"Signed out of {name}.")
    if warning:
        command.tell(f"warning: {warning}")
    return 0


def listing(command: CommandLine) -> int:
    entries = _keychain(command).saved.listed()
    width = max((len(each.owner) for each in entries), default=0)
    command.report(
        [{"name": each.owner, "url": each.address, "stored": each.source} for each in entries],
        "\n".join(f"{each.owner:<{width}}  {each.address}" for each in entries)
        or "You are not signed in anywhere. Sign in with: mendcode console login URL",
    )
    return 0
