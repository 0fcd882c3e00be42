"""The Changes tab's methods."""

from mendcode.api.daemon import Registry


def register(registry: Registry) -> None:
    pass
