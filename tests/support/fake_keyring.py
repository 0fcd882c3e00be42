"""A keyring backend that keeps its passwords in a file under HOME, and fails while a `locked` file is beside it."""

import json
from pathlib import Path

import keyring.backend
import keyring.errors


class Keyring(keyring.backend.KeyringBackend):
    priority = 5

    def _change(self, name, *value):
        path = Path.home() / "keyring.json"
        if path.with_name("locked").exists():
            raise keyring.errors.KeyringLocked
        passwords = json.loads(path.read_text()) if path.exists() else {}
        if value:
            passwords[name] = value[0]
        path.write_text(json.dumps({key: each for key, each in passwords.items() if each}))
        return passwords.get(name)

    def get_password(self, service, username):
        return self._change(f"{service}/{username}")

    def set_password(self, service, username, password):
        self._change(f"{service}/{username}", password)

    def delete_password(self, service, username):
        self._change(f"{service}/{username}", None)
