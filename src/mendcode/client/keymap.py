"""What each key does. An action is one of the names in kernel.toml, or a slash command."""

from collections.abc import Iterator

from mendcode.api.client.terminal import Binding
from mendcode.client.preferences import Preferences
from mendcode.system.errors import suggestion
from mendcode.system.text import ESCAPE_TWICE, chord_starts, normalised_key


class Keymap:
    def __init__(self, preferences: Preferences) -> None:
        slash = preferences.catalog.terminal["slash"]
        usual = {name: (spec["keys"], spec["help"]) for name, spec in preferences.schema["keys"]["actions"].items()}
        self.warnings: list[str] = []
        for name, spec in ((name, spec) for name, spec in slash.items() if "keys" in spec):
            taken = [key for keys, _ in usual.values() for key in keys]
            free = [key for key in map(normalised_key, spec["keys"]) if not any(_clash(key, other) for other in taken)]
            usual[f"/{name}"] = free, spec["help"]
            if len(free) < len(spec["keys"]) and f"/{name}" not in preferences.values["keys"]:
                self.warnings.append(f"/{name} wants a key that is taken. Give it another in /keymap.")
        spelling = {action.lower(): action for action in usual}
        own = {
            spelling.get(action.lower(), action): [
                normalised_key(key) for key in ([keys] if isinstance(keys, str) else keys)
            ]
            for action, keys in preferences.values["keys"].items()
        }
        self.warnings += [
            f"`keys` names {action}, which is no action.{suggestion(action, list(usual))}"
            for action in own
            if action not in usual and not action.startswith("/")
        ]
        self.bindings = list(_bindings(usual, own))
        self.actions = {key: binding.action for binding in self.bindings for key in binding.keys}
        self.chord_starts = chord_starts(self.actions)

    def key_of(self, action: str) -> str:
        keys = next((binding.keys for binding in self.bindings if binding.action == action), ())
        return keys[0].replace("escape", "esc") if keys else action


def _clash(key: str, other: str) -> bool:
    if ESCAPE_TWICE in (key, other):
        return key == other
    return key == other or other.startswith(f"{key} ") or key.startswith(f"{other} ")


def _bindings(usual: dict[str, tuple[list[str], str]], own: dict[str, list[str]]) -> Iterator[Binding]:
    taken = {key for keys in own.values() for key in keys}
    for action, (keys, about) in usual.items():
        yield Binding(action, tuple(filter(None, own.get(action, [key for key in keys if key not in taken]))), about)
    for action, keys in own.items():
        if action.startswith("/") and action not in usual:
            yield Binding(action, tuple(filter(None, keys)), f"Run {action}")
