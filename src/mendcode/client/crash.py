"""Keeping a record of a fault in the terminal."""

from mendcode.client.preferences import Preferences
from mendcode.system import fault_log
from mendcode.system.secrets import Secrets


def secrets_of(preferences: Preferences) -> Secrets:
    secrets = Secrets()
    for name, value in preferences.environment.items():
        if name.endswith(("KEY", "TOKEN")):
            secrets.add(value)
    return secrets


def record(error: Exception, preferences: Preferences) -> tuple[str, str]:
    return fault_log.keep(preferences.data, "terminal.log", error, secrets_of(preferences).mask)
