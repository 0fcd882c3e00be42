"""The project, and what is being done in it."""

import itertools
import os
from pathlib import Path

from mendcode.api.ui.slots import CardItem, CardMeter, CardValue, PanelCard
from mendcode.api.ui.words import short_path
from mendcode.features.backlog.contract import Item
from mendcode.features.panel.actions import command, diff_of, source_of
from mendcode.features.panel.cards.wording import MOST_ITEMS, listing
from mendcode.features.panel.facts import Facts
from mendcode.features.panel.sources import MOST_CALLS
from mendcode.features.panel.touches import File, Touches
from mendcode.system.text import counted

CUT = f"From the latest {MOST_CALLS:,} tool calls."
NO_FILES = "No tool has used a file yet."
_TODOS = {"done": "done", "in_progress": "running", "pending": "pending"}


def workspace(card: PanelCard, facts: Facts) -> PanelCard:
    branch, operation, changes = facts["checkout"]
    values = [
        CardValue("folder", facts.chat.directory.name or str(facts.chat.directory)),
        CardValue("branch", branch),
        CardValue("in progress", operation, "warning"),
    ]
    card = card._replace(values=[each for each in values if each.text])
    if not changes:
        return card
    if not (changed := changes["files"]):
        return card._replace(note="clean", level="success")
    added, removed = (sum(each.get("counts", (0, 0))[side] for each in changed) for side in (0, 1))
    is_counted = not changes["more"] and all("isBinary" in each for each in changed)
    text = f"{counted(len(changed) + changes['more'], 'file')} uncommitted"
    return card._replace(items=[CardItem(text, _size(added, removed) * is_counted, action=command("/changes tree"))])


def todos(card: PanelCard, facts: Facts) -> PanelCard:
    if not (items := [CardItem(each["text"], state=_TODOS[each["status"]]) for each in facts["todos"]]):
        return card._replace(remark="The agent has made no list.")
    left = [at for at, each in enumerate(items) if each.state != "done"]
    done, first = len(items) - len(left), max(0, min((left or [len(items)])[0] - 2, len(items) - MOST_ITEMS))
    card = card._replace(note=f"{done} of {len(items)}", meters=[CardMeter("", done / len(items), "", "success")])
    return listing(card, items[first:], "")


def files(card: PanelCard, facts: Facts) -> PanelCard:
    touches: Touches = facts["touches"].touches
    used = [each for each in reversed(touches.files.values()) if each.state != "found"]
    changed = [each for each in used if each.is_changed]
    shown = [*changed[:MOST_ITEMS], *itertools.islice((each for each in used if not each.is_changed), MOST_ITEMS)]
    note = f"{len(changed):,} changed · {len(used) - len(changed):,} read" * bool(used)
    card = listing(card._replace(note=note), [file_item(each, facts) for each in shown], NO_FILES, len(used))
    return card._replace(remark=f"{card.remark}\n{CUT}".strip()) if touches.is_cut else card


def backlog(card: PanelCard, facts: Facts) -> PanelCard:
    pending: list[Item] = [each for each in facts["backlog"] if not each["doneAt"]]
    items = [CardItem(each["text"], f"#{each['number']}", "pending", command("/backlog")) for each in pending]
    return listing(card._replace(note=f"{len(items)} open" * bool(items)), items, "Nothing pending · /backlog add")


def file_item(file: File, facts: Facts) -> CardItem:
    inner = file.path.removeprefix(os.path.join(facts.chat.directory, ""))
    name = inner if inner != file.path else short_path(Path(file.path), facts.terminal.environment.get("HOME"))
    has_diff = file.is_changed and {"git_hub", "undo"} <= facts.features
    action = diff_of(file.path) if has_diff else source_of(file.path)
    return CardItem(name.replace(os.sep, "/"), _size(file.added, file.removed), file.state, action)


def _size(added: int, removed: int) -> str:
    return f"+{added:,} −{removed:,}" * bool(added or removed)
