"""The servers' prompts, as `/server:prompt <required> [optional]`."""

from collections.abc import Mapping
from typing import Any

from mendcode.api.daemon import Place
from mendcode.api.daemon.commands import Prompt, PromptCommand
from mendcode.features.mcp import names
from mendcode.features.mcp.entries import Entry
from mendcode.features.mcp.results import masker
from mendcode.features.mcp.servers import Servers
from mendcode.system.errors import UsageError, UserError
from mendcode.system.words import split_words


async def commands(place: Place, may_start: bool) -> list[PromptCommand]:
    servers = Servers(place)
    active = servers.active()
    if may_start:
        await servers.listings(active, is_asked=False)
    listings = ((entry, servers.known(entry)) for entry in active)
    return [_command(entry, prompt) for entry, listing in listings if listing for prompt in listing["prompts"]]


def hint_of(prompt: Mapping[str, Any]) -> str:
    return " ".join(("<{}>" if each["required"] else "[{}]").format(each["name"]) for each in _in_order(prompt))


def _in_order(prompt: Mapping[str, Any]) -> list[Any]:
    return sorted(prompt["arguments"], key=lambda each: not each["required"])


def _command(entry: Entry, prompt: Mapping[str, Any]) -> PromptCommand:
    name = names.command_name(entry.name, prompt["name"])

    async def fetch(place: Place, written: str) -> Prompt:
        params = {"name": prompt["name"], "arguments": _bound(name, prompt, written)}
        given = await Servers(place).request(entry, "prompt", params)
        if given["refused"]:
            raise UserError(f"/{name} was not sent: it holds {given['refused']}, and a prompt can only be text.")
        if not given["text"].strip():
            raise UserError(f"/{name} was not sent: the server gave no text.")
        return Prompt([masker(place)(given["text"])])  # as one plain part, in which nothing is run or attached

    return PromptCommand(name, prompt["description"], fetch, "prompt", hint_of(prompt), str(entry.file))


def _bound(name: str, prompt: Mapping[str, Any], written: str) -> dict[str, str]:
    wanted, words = _in_order(prompt), split_words(written)
    if len(wanted) == 1 and len(words) > 1:
        words = [written.strip()]
    usage = f"/{name} {hint_of(prompt)}".rstrip()
    if len(words) > len(wanted):
        advice = f"Say {usage}, with quotes around a value that has spaces." if wanted else "It takes none."
        raise UsageError(f"/{name} got too many arguments. {advice}")
    if missing := [each["name"] for each in wanted[len(words) :] if each["required"]]:
        raise UsageError(f"/{name} needs {', '.join(missing)}. Say {usage}.")
    return {each["name"]: word for each, word in zip(wanted, words, strict=False) if word or each["required"]}
