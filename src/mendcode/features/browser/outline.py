"""From Playwright's accessibility tree to text in which each control has a number."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

Node = str | Mapping[str, Any]

_CONTROLS = frozenset({
    "link", "button", "textbox", "searchbox", "checkbox", "radio", "switch", "combobox", "listbox", "option", "slider",
    "spinbutton", "tab", "treeitem", "menuitem", "menuitemcheckbox", "menuitemradio",
})  # fmt: skip
_FIELDS = frozenset({"textbox", "searchbox", "combobox", "spinbutton", "slider"})
_STATES = ("checked", "selected", "pressed", "expanded", "disabled", "invalid")
_INLINE = frozenset({"code", "strong", "emphasis", "superscript", "subscript", "time", "insertion", "deletion", "mark"})
_CELLS = frozenset({"cell", "gridcell", "columnheader", "rowheader"})
_ANNOUNCED = frozenset({"alert", "alertdialog", "dialog", "status", "iframe"})
_MOST_OPTIONS = 30
_LINK_CHARACTERS = 200
_BREAK = "\n"


class Outline:
    """A number is never given twice, so one from an earlier page cannot hit something else."""

    def __init__(self) -> None:
        self._last = 0
        self._numbers: dict[str, int] = {}
        self.references: dict[int, str] = {}  # of the controls in the latest text
        self.labels: dict[int, str] = {}

    def turn_page(self) -> None:
        self._numbers, self.references, self.labels = {}, {}, {}

    def text(self, tree: list[Node]) -> str:
        self.references, self.labels = {}, {}
        joined = " ".join(word for node in tree for word in self._words(node))
        return "\n".join(filter(None, (line.strip() for line in joined.split(_BREAK))))

    def _words(self, node: Node) -> Iterator[str]:
        if isinstance(node, str):
            yield node
            return
        role = node["role"]
        is_summary = role == "generic" and "name" in node  # as a <summary> comes
        if "ref" in node and (role in _CONTROLS or node.get("cursor") == "pointer" or is_summary):
            yield from self._control(node)
        elif role == "img":
            yield from [f"(image: {node['name']})"] if node.get("name") else ()
        elif role in _INLINE:
            yield from self._content(node)
        elif role in _CELLS:
            yield from (*self._in_one_line(node), "|")
        elif role == "heading":
            yield from (_BREAK, "#" * min(node.get("level", 1), 6), *self._in_one_line(node), _BREAK)
        elif role == "listitem":
            words = list(self._content(node))
            start = next((index for index, word in enumerate(words) if word != _BREAK), None)
            yield from () if start is None else (_BREAK, "-", *words[start:], _BREAK)
        else:
            yield from (_BREAK, *[f"({role})"] * (role in _ANNOUNCED), *self._content(node), _BREAK)

    def _content(self, node: Mapping[str, Any]) -> Iterator[str]:
        if "children" not in node:
            yield node.get("text") or node.get("name", "")
        for child in node.get("children", ()):
            yield from self._words(child)

    def _in_one_line(self, node: Mapping[str, Any]) -> Iterator[str]:
        return (word for word in self._content(node) if word != _BREAK)

    def _control(self, node: Mapping[str, Any]) -> Iterator[str]:
        role, children = node["role"], node.get("children", ())
        options = [each for each in children if not isinstance(each, str) and _is_bare_option(each)]
        holds_more = any(map(_has_control, children))
        name = node.get("name") or node.get("placeholder") or ("" if role in _FIELDS or holds_more else _plain(node))
        label = f"{role if role in _CONTROLS else 'clickable'} {_quoted(name) if name else ''}".strip()
        if node["ref"] not in self._numbers:
            self._numbers[node["ref"]] = self._last = self._last + 1
        number = self._numbers[node["ref"]]
        self.references[number], self.labels[number] = node["ref"], label
        facts = [state if node[state] is True else f"{state}={node[state]}" for state in _STATES if node.get(state)]
        if role in _FIELDS and node.get("text"):
            facts.append(f"= {_quoted(node['text'])}")
        if options:
            facts += [f"= {_quoted(each.get('name', ''))}" for each in options if each.get("selected")]
            names = [_quoted(each.get("name", "")) for each in options[:_MOST_OPTIONS]]
            facts.append(f"of {', '.join(names)}{', …' * (len(options) > _MOST_OPTIONS)}")
        if 1 < len(node.get("url", "")) <= _LINK_CHARACTERS:
            facts.append(node["url"])
        yield f"[{' '.join([str(number), label, *facts])}]"
        if holds_more:
            yield from self._content(node)
        elif role not in _FIELDS and not options and (said := _plain(node)) not in name:
            yield said


def _is_bare_option(node: Mapping[str, Any]) -> bool:
    """Of a closed <select>, which cannot be clicked."""
    return node["role"] == "option" and "ref" not in node


def _has_control(node: Node) -> bool:
    if isinstance(node, str):
        return False
    return (node["role"] in _CONTROLS and "ref" in node) or any(map(_has_control, node.get("children", ())))


def _plain(node: Node) -> str:
    if isinstance(node, str):
        return node
    return " ".join(filter(None, map(_plain, node.get("children", ())))) or node.get("text") or node.get("name", "")


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
