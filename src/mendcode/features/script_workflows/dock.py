"""A row above the prompt for each live run of the open session."""

from mendcode.api.ui.rows import Row, Span, line, spread, under
from mendcode.api.ui.slots import Room
from mendcode.features.script_workflows.contract import Glance


def dock(run: Glance, room: Room) -> list[Row]:
    name = line(run["name"], "bold")
    if run["question"]:
        left = [Span(" ? ", "yellow bold"), name, line(f" asks: {run['question']}", "yellow")]
        row = under("on:raised", spread(left, [Span(" /wf answer ", "yellow bold")], room.width))
        return [under("", row, ("command", f"/workflows answer {run['id']}"))]
    doing = "verifying" if run["status"] == "verifying" else run["phase"]
    place = f" · {run['step']} of {run['steps']}" * bool(run["step"] and run["status"] != "verifying")
    left = [Span(" ● ", "accent"), name, line(f"  {doing}"), Span(place, "muted")]
    return [under("", spread(left, [Span("/wf ", "muted")], room.width), ("command", f"/workflows {run['id']}"))]
