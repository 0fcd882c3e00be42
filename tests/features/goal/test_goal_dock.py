import pytest

from mendcode.api.ui.look import Look
from mendcode.api.ui.rows import text_of, width_of
from mendcode.api.ui.slots import Room
from mendcode.features.goal.dock import dock

GOAL = {
    "objective": "Keep going until every test passes",
    "state": "outOfBudget",
    "reason": "It has used 2 of 2 turns.",
    "budget": {"turns": 2, "tokens": 2_000_000},
    "spent": {"turns": 2, "tokens": 3495, "usd": 0, "minutes": 1},
}


@pytest.mark.parametrize(("width", "spent"), [(44, "2 of 2 turns"), (100, "2 of 2 turns · 3,495 of 2,000,000 tokens")])
def test_neither_a_figure_nor_the_command_is_cut_short(width, spent):
    rows = dock({"goal": GOAL, "isAtWork": False}, Room(width, 5, Look()))
    first, second = map(text_of, rows)
    assert first.endswith(spent) and second.endswith("/goal resume --turns +2") and "Out of budget" in second
    assert max(map(width_of, rows)) <= width
