"""What each key does. An action is one of the names here, or a slash command."""

from collections.abc import Iterator

from mendcode.api.client.terminal import Binding
from mendcode.client.preferences import Preferences
from mendcode.system.errors import suggestion

_ACTIONS = {
    "send": ("enter", "Send; during a turn, steer it"),
    "complete": ("tab", "Complete; during a turn, queue for afterwards"),
    "newline": ("ctrl+j, shift+enter, alt+enter", "New line; a backslash before Enter does too"),
    "interrupt": ("escape", "Close a menu, or stop the turn"),
    "clear": ("ctrl+c", "Clear the prompt, or stop the turn; twice to quit"),
    "cycleMode": ("shift+tab", "Next permission mode"),
    "externalEditor": ("ctrl+g, ctrl+x e", "Write the prompt in $EDITOR"),
    "unfoldPaste": ("ctrl+x u", "Unfold the paste nearest the cursor"),
    "pasteImage": ("ctrl+v", "Attach the image on the clipboard"),
    "expandAll": ("ctrl+o", "Expand or fold reasoning and tool output"),
    "copyCode": ("ctrl+x Y", "Copy the code block nearest the middle"),
    "pageUp": ("pageup", "Scroll up a page"),
    "pageDown": ("pagedown", "Scroll down a page"),
    "lineUp": ("shift+up", "Scroll up a line"),
    "lineDown": ("shift+down", "Scroll down a line"),
    "previousPrompt": ("alt+up, ctrl+up", "Scroll to your previous message"),
    "nextPrompt": ("alt+down, ctrl+down", "Scroll to your next message"),
    "top": ("ctrl+home, ctrl+x g", "Scroll to the start"),
    "latest": ("ctrl+end, ctrl+x G", "Jump to the latest"),
    "switchFocus": ("ctrl+x w", "Move between the prompt and the open file"),
    "redraw": ("ctrl+l", "Draw the screen again"),
    "suspend": ("ctrl+z", "Suspend to the shell"),
}


def normalised(key: str) -> str:
    """Letter case counts only in a chord's bare letter, as in `ctrl+x Y`."""

    def one(stroke: str) -> str:
        *modifiers, name = stroke.lower().split("+") if len(stroke) > 1 else [stroke]
        return "+".join([*sorted(modifiers), {"esc": "escape", "return": "enter"}.get(name, name)])

    return " ".join(map(one, key.split()))


class Keymap:
    def __init__(self, preferences: Preferences) -> None:
        slash = preferences.catalog.terminal["slash"]
        usual = {action: (keys.split(", "), about) for action, (keys, about) in _ACTIONS.items()}
        usual |= {f"/{name}": (spec["keys"], spec["help"]) for name, spec in slash.items() if "keys" in spec}
        spelling = {action.lower(): action for action in usual}
        own = {
            spelling.get(action.lower(), action): [
                normalised(key) for key in ([keys] if isinstance(keys, str) else keys)
            ]
            for action, keys in preferences.values["keys"].items()
        }
        self.warnings = [
            f"`keys` names {action}, which is no action.{suggestion(action, list(usual))}"
            for action in own
            if action not in usual and not action.startswith("/")
        ]
        self.bindings = list(_bindings(usual, own))
        self.actions = {key: binding.action for binding in self.bindings for key in binding.keys}
        self.chord_starts = {key.split()[0] for key in self.actions if " " in key}

    def key_of(self, action: str) -> str:
        keys = next((binding.keys for binding in self.bindings if binding.action == action), ())
        return keys[0].replace("escape", "esc") if keys else action


def _bindings(usual: dict[str, tuple[list[str], str]], own: dict[str, list[str]]) -> Iterator[Binding]:
    taken = {key for keys in own.values() for key in keys}
    for action, (keys, about) in usual.items():
        yield Binding(action, tuple(filter(None, own.get(action, [key for key in keys if key not in taken]))), about)
    for action, keys in own.items():
        if action.startswith("/") and action not in usual:
            yield Binding(action, tuple(filter(None, keys)), f"Run {action}")
