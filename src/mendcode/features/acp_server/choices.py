"""The permission mode, the model and the effort, as an editor's selectors."""

import contextlib

from mendcode.api.client import UserError
from mendcode.api.ui.words import MODES
from mendcode.features.acp_server.editor import Json
from mendcode.features.acp_server.place import Place
from mendcode.system.errors import UsageError

_DEFAULT = "default"
_SESSION_OPTIONS = {"mode": "permissionMode", "model": "model", "effort": "effort"}
_MODES = {mode: {"name": mode.title(), "description": meaning.capitalize()} for mode, (_, meaning) in MODES.items()}


class Choices:
    def __init__(self, place: Place) -> None:
        self._place = place
        self.facts: Json = {}  # from `workspace.describe`
        self._models: list[str] = []
        with contextlib.suppress(UserError):  # the current one is still shown
            self._models = [each["model"] for each in place.call("models.list")["models"] if each["isReady"]]
            self._models += [f"{each['name']}/default" for each in place.call("engines.list") if each["isReady"]]

    def read(self, facts: Json) -> None:
        self.facts = facts
        if facts["model"] and facts["model"] not in self._models:
            self._models.insert(0, facts["model"])

    def choose(self, name: str, value: str | bool) -> None:
        """Any model that the daemon accepts will do, listed or not."""
        if name not in _SESSION_OPTIONS:
            raise UsageError(f"There is no option {name[:100]!r}. There are: {', '.join(_SESSION_OPTIONS)}.")
        allowed = {"mode": [*_MODES], "effort": [_DEFAULT, *self.facts["efforts"]]}.get(name)
        if not isinstance(value, str) or not value or (allowed and value not in allowed):
            raise UsageError(f"The {name} must be {' or '.join(allowed or ['PROVIDER/ID'])}.")
        is_cleared = (name, value) == ("effort", _DEFAULT)
        self._place.call("session.configure", options={_SESSION_OPTIONS[name]: None if is_cleared else value})
        if name == "mode":
            self._place.drop_mode_flag()
        self.read(self._place.call("workspace.describe"))

    def state(self) -> Json:
        modes = [{"id": mode, **about} for mode, about in _MODES.items()]
        current = self.facts["permissionMode"]
        return {"modes": {"currentModeId": current, "availableModes": modes}, "configOptions": self.selectors()}

    def selectors(self) -> list[Json]:
        facts = self.facts
        found = [_selector("mode", "mode", facts["permissionMode"], _MODES)]
        if facts["model"]:
            found.append(_selector("model", "model", facts["model"], {each: {"name": each} for each in self._models}))
        if efforts := facts["efforts"]:
            levels = {each: {"name": each.title()} for each in (_DEFAULT, *efforts)}
            current = facts["effort"] if facts["effort"] in efforts else _DEFAULT
            found.append(_selector("effort", "thought_level", current, levels))
        return found


def _selector(name: str, category: str, current: str, values: dict[str, dict[str, str]]) -> Json:
    about = {"id": name, "name": name.title(), "category": category, "type": "select", "currentValue": current}
    return {**about, "options": [{"value": value, **shown} for value, shown in values.items()]}
