"""The process that touches the desktop. One run is one call of the tool."""

import json
import sys
from typing import Any

from mendcode.features.computer.visit import Visit
from mendcode.system.errors import UserError
from mendcode.system.gui.desktop import on_termination, open_desktop


def _answer(request: dict[str, Any]) -> dict[str, Any]:
    try:
        visit = Visit(open_desktop(request["display"]), request)
        on_termination(visit.interrupt)
        return visit.run()
    except UserError as error:
        return {"error": str(error)}


if __name__ == "__main__":
    json.dump(_answer(json.load(sys.stdin)), sys.stdout)
