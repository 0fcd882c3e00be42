"""The text inside a block: emphasis, code, links and footnote references."""

import re
from collections.abc import Iterable
from itertools import accumulate
from typing import TYPE_CHECKING

from mendcode.api.ui.markdown.cache import drawn
from mendcode.api.ui.markdown.nodes import References
from mendcode.api.ui.rows import Action, Row, Span, literal, text_of

if TYPE_CHECKING:
    from markdown_it.token import Token

_MARKUP = re.compile(r"[*_`\[\\<&~]|://")
_MAX_MARKUP = 3000  # marks in one paragraph; with more it is shown as it was written
_MAX_BRACKETS = 12  # and likewise with more than this open at once
_BRACKET, _STEPS = re.compile(r"[][()]"), {"[": 1, "(": 1, "]": -1, ")": -1}
_MANY_LINES = 6
_UNMATCHED = re.compile(r"[*`\[\\]|~~|(?<![^\W_])_")
_OPENABLE = re.compile(r"(?:https?://|mailto:)[!-~]+", re.IGNORECASE)
_BREAK_TAG = re.compile(r"<br ?/?>", re.IGNORECASE)
_EMPHASIS = {"strong": ("strong", "bold"), "em": ("emphasis", "italic"), "s": ("struck", "strike")}
_SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


def lines(source: str, style: str, references: References, *, is_cell: bool = False) -> list[Row]:
    """A row for each line, not yet wrapped. `style` starts with the colour of plain text."""
    if not _MARKUP.search(source) or _is_too_costly(source):
        return [(Span(each.strip(" "), style),) for each in literal(source).split("\n")]
    if source.count("\n") < _MANY_LINES:
        return _parsed(source, style, references, is_cell)
    # A long paragraph grows by lines. One that leaves no mark unmatched cannot affect the next, and is parsed once.
    rows: list[Row] = []
    sources = source.split("\n")
    for at, each in enumerate(sources):
        key = each, style, references
        more = drawn.get(key) or drawn.put(key, _parsed(each.strip(" \t"), style, references, False), len(each))
        if any(_UNMATCHED.search(span.text) for row in more for span in row if "inlineCode" not in span.style):
            return rows + _parsed("\n".join(sources[at:]).lstrip(" \t"), style, references, False)
        rows += more
    return rows


def _is_too_costly(source: str) -> bool:
    """The parser reads ahead from every bracket that is not closed, and spends some time on each mark."""
    if len(source) > _MAX_MARKUP and len(_MARKUP.findall(source)) > _MAX_MARKUP:
        return True
    if source.count("[") <= _MAX_BRACKETS:
        return False
    depths = accumulate(_BRACKET.findall(source), lambda depth, mark: max(0, depth + _STEPS[mark]), initial=0)
    return max(depths) > _MAX_BRACKETS


def _parsed(source: str, style: str, references: References, is_cell: bool) -> list[Row]:
    from mendcode.api.ui.markdown.parser import inline_tokens

    rows: list[list[Span]] = [[]]
    for text, span_style, action in _spans(inline_tokens(source, references), style, is_cell):
        for index, part in enumerate(literal(text).split("\n")):
            if index:
                rows.append([])
            if part:
                rows[-1].append(Span(part, span_style, action))
    return [tuple(row) for row in rows]


def opening(url: str) -> Action | None:
    """A click must never hand the system a file or another program's scheme."""
    return ("open", url) if _OPENABLE.fullmatch(url) else None


def footnote_mark(label: str) -> str:
    return label.translate(_SUPERSCRIPTS) if label.isascii() and label.isdecimal() else f"[{label}]"


def _spans(tokens: Iterable["Token"], base: str, is_cell: bool) -> list[Span]:
    spans: list[Span] = []
    styles = [base]
    url, link_start = "", 0
    for token in tokens:
        style = styles[-1]
        if token.nesting < 0:
            styles.pop()
            if token.tag == "a":
                spans[link_start:] = _link(spans[link_start:], url)
        elif token.tag == "a":
            url, link_start = str(token.attrs["href"]), len(spans)
            styles.append(_restyled(style, "link", "underline"))
        elif token.nesting:
            colour, attribute = _EMPHASIS[token.tag]
            # Headings, quotes and links keep their own colour.
            takes_colour = style.partition(" ")[0] in ("body", "strong", "emphasis")
            styles.append(_restyled(style, colour if takes_colour else "", attribute))
        elif token.type == "code_inline":
            spans.append(Span(token.content, _restyled(style, "inlineCode"), opening(token.content)))
        elif token.type == "image":
            name = text_of(_spans(token.children or (), style, is_cell)) or "image"
            spans += _link([Span(name, _restyled(style, "link", "underline"))], str(token.attrs["src"]))
        elif token.type == "footnote":
            is_adjacent = bool(spans) and spans[-1].style == "footnote" and token.content.isdecimal()
            spans.append(Span(" " * is_adjacent + footnote_mark(token.content), "footnote"))
        elif token.tag == "br":
            spans.append(Span("\n", style))
        elif token.content:
            spans.append(Span(_BREAK_TAG.sub("\n", token.content) if is_cell else token.content, style))
    return spans


def _restyled(style: str, colour: str, attribute: str = "") -> str:
    old_colour, *attributes = style.split()
    return " ".join(dict.fromkeys(filter(None, [colour or old_colour, *attributes, attribute])))


def _link(label: list[Span], url: str) -> list[Span]:
    """The text of a link can claim anything, so the target is shown unless it is that text."""
    action, text = opening(url), text_of(label)
    if not text:
        return [Span(url, "link underline", action)]
    # An image inside keeps its own action, which matches the target that is shown beside it.
    spans = [span._replace(action=span.action if span.style == "linkTarget" else action) for span in label]
    if url in ("", text, f"mailto:{text}"):
        return spans
    return [*spans, Span(" ", "linkTarget"), Span(f"({url})", "linkTarget", action)]
