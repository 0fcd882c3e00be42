"""Which program the user chose. It is in the database, where no project's settings reach."""

from typing import NamedTuple

from mendcode.api.daemon import Place, UserError


class Choice(NamedTuple):
    mux: str
    is_active: bool


def read(place: Place) -> Choice | None:
    return next((Choice(**record["value"]) for record in place.shelf("choice", "").list()), None)


def write(place: Place, choice: Choice | None) -> None:
    shelf = place.shelf("choice", "")
    if choice:
        shelf.add(choice._asdict(), keep=1)
    else:
        shelf.remove()


def standing(choice: Choice | None) -> str:
    if not choice:
        return "New windows are not set up. Run /tsm setup, or `mendcode tsm setup`."
    if not choice.is_active:
        return f"New {choice.mux} windows are deactivated. Run /tsm activate, or `mendcode tsm activate`."
    return f"Worktrees open in a new {choice.mux} window."


def active(place: Place) -> str:
    if not ((choice := read(place)) and choice.is_active):
        raise UserError(standing(choice))
    return choice.mux
