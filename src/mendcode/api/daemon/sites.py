"""Permission for each address that a call is led to, as by a redirect."""

import anyio

from mendcode.api.daemon.context import Context
from mendcode.api.daemon.tools import Effects
from mendcode.system import addresses
from mendcode.system.errors import UserError
from mendcode.system.http import httpx, parse_url

_LOOKUP_SECONDS = 10


def plain_url(url: str) -> httpx.URL:
    """Without user information, which could make one host's address look like another's to a rule or a person."""
    parsed = parse_url(url.strip())
    if "%" in parsed.host:  # git and proxies would decode it, into a host that no rule has seen
        raise UserError(f"{url[:200]!r} is not a valid address: write its host without % signs or spaces.")
    return parsed.copy_with(userinfo=b"", fragment=None, raw_path=parsed.raw_path)


def effects_of(url: httpx.URL, found: list[str] | None = None) -> Effects:
    """`found` is what its host's name resolves to."""
    return Effects(url=str(url), is_private=any(map(addresses.is_private, [url.raw_host.decode(), *(found or ())])))


class Sites:
    """An approval covers one site. It covers a private address, or what an ask rule names, only if it said so."""

    def __init__(self, tool: str, declared: httpx.URL | None = None) -> None:
        self._tool = tool
        self.approved = {(declared, effects_of(declared).is_private)} if declared else set()

    async def admit(self, context: Context, url: httpx.URL) -> list[str]:
        """Returns the host's addresses, as they were checked. Raises `UserError` if the call may not go there."""
        await self._authorise(context, url, [])  # even looking a name up sends it out, so that comes second
        found: list[str] = []
        with anyio.move_on_after(_LOOKUP_SECONDS):
            found = await addresses.resolve(url.raw_host.decode())
        await self._authorise(context, url, found)
        return found

    async def _authorise(self, context: Context, url: httpx.URL, found: list[str]) -> None:
        effects = effects_of(url, found)
        rule = context.asking_rule(self._tool, effects)
        is_approved = any(
            (known.netloc, is_private) == (url.netloc, effects.is_private)
            and (not rule or rule == context.asking_rule(self._tool, effects_of(known)))
            for known, is_private in self.approved
        )
        await context.authorise(effects, is_approved=is_approved)
        self.approved.add((url, effects.is_private))
