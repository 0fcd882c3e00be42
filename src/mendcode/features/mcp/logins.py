"""OAuth logins at rest, one for each address. The daemon alone writes them, and only if they are as last read."""

import contextlib
import hashlib
import json
from pathlib import Path
from urllib.parse import urlsplit

import anyio

from mendcode.system.errors import UserError
from mendcode.system.key_store import Drawer, KeyStore
from mendcode.system.secrets import Secrets

# In the feature's folder, which `--isolated` does not copy: a refresh from a copy would end the original's login.
_DRAWER = Drawer("mcp/logins.json", "keys/mcp.key", "log in again with `mendcode mcp login`")


def _names(url: str) -> tuple[str, str]:
    """An address may hold a key, so it is stored as a hash."""
    digest = hashlib.sha256(url.encode()).hexdigest()
    return f"{urlsplit(url).hostname}-{digest[:8]}", digest


def is_logged_in(data: Path, url: str) -> bool:
    """Without asking the keyring."""
    with contextlib.suppress(UserError):  # a damaged file is named when a server needs it
        return bool(KeyStore(data, _DRAWER).find(*_names(url)))
    return False


class Logins:
    def __init__(self, data: Path, secrets: Secrets) -> None:
        self._store, self._secrets = KeyStore(data, _DRAWER), secrets
        self._changing = anyio.Lock()

    async def load(self, url: str) -> str | None:
        async with self._changing:
            return await self._read(url)

    async def swap(self, url: str, expected: str | None, value: str | None, mode: str) -> bool:
        """Whether it was as expected. A refresh token may be good only once, so this is never cut short."""
        with anyio.CancelScope(shield=True):
            async with self._changing:
                if await self._read(url) != expected:
                    return False
                if value is None or not self._learn(value):
                    await self._store.remove(_names(url)[0])
                else:
                    await self._store.save(
                        *_names(url), value, may_use_keyring=mode != "file", may_use_file=mode != "keyring"
                    )
        return True

    async def forget_unreadable(self, url: str) -> None:
        """So that a login whose key or keyring is gone does not stand in the way of a new one."""
        async with self._changing:
            try:
                await self._read(url)
            except UserError:
                await self._store.remove(_names(url)[0])

    async def _read(self, url: str) -> str | None:
        if not (entry := self._store.find(*_names(url))):
            return None
        self._learn(value := await self._store.read(entry))
        return value

    def _learn(self, value: str) -> bool:
        """Has its tokens masked from now on, and says whether it has any."""
        tokens = json.loads(value).get("tokens") or {}
        client = tokens.get("client") or {}
        for secret in (tokens.get("access_token"), tokens.get("refresh_token"), client.get("client_secret")):
            self._secrets.add(secret or "")
        return bool(tokens)
