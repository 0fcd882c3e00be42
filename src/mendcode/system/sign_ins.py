"""The machines that this one is signed in to. Each token is encrypted, and bound to its address."""

from pathlib import Path

from mendcode.system.errors import NotFoundError
from mendcode.system.key_store import Drawer, KeyStore, StoredKey
from mendcode.system.machines import NAME, SignIn, address_of

_DRAWER = Drawer("consoles.json", "keys/consoles.key", "sign in again")


class SignIns:
    def __init__(self, data: Path) -> None:
        self._keys = KeyStore(data, _DRAWER)

    def listed(self) -> list[StoredKey]:
        """The `owner` of each is its name."""
        return sorted(self._keys.entries())

    def find(self, written: str) -> StoredKey | None:
        """By name or address. An address may be unknown; a name may not."""
        name, listed = written.strip().lower(), self.listed()
        if not NAME.fullmatch(name):
            urls = [address_of(written, allows_plain=True).url]
            urls += [urls[0].replace("http:", "https:", 1)] * ("://" not in written)
            return next((each for each in listed if each.address in urls), None)
        if found := next((each for each in listed if each.owner == name), None):
            return found
        known = f"You have: {', '.join(each.owner for each in listed)}." if listed else "You have none."
        raise NotFoundError(f"No sign-in has that name. {known} An address needs its port or its https://.")

    async def read(self, entry: StoredKey, *, allows_plain: bool) -> SignIn:
        return SignIn(entry.owner, address_of(entry.address, allows_plain=allows_plain), await self._keys.read(entry))

    async def save(self, sign_in: SignIn, *, may_use_keyring: bool) -> StoredKey:
        return await self._keys.save(sign_in.name, sign_in.address.url, sign_in.token, may_use_keyring=may_use_keyring)

    async def forget(self, name: str) -> None:
        await self._keys.remove(name)
