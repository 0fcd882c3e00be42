"""markdown-it, set up for chat. Import this module only when there is something to parse: it costs 50 ms."""

import re
from typing import Any

from markdown_it import MarkdownIt, rules_block
from markdown_it.common.utils import normalizeReference
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from mendcode.api.ui.markdown.nodes import References

_MAX_LEVEL = 24  # twelve lists or twenty-four quotes
_MAX_PENDING = 1000
_FOOTNOTE = re.compile(r"\[\^([^\]\s]{1,100})\](?!\()")
_URL_REST = re.compile(r"://[^\s<>`\"\u2018-\u201f\u3000-\u303f\uff00-\uffef]+")
_BRACKETS = {")": "(", "]": "[", "}": "{"}


def block_tokens(source: str) -> list[Token]:
    tokens: list[Token] = []
    _markdown.block.parse(source, _markdown, {}, tokens)
    return tokens


def inline_tokens(source: str, references: References) -> list[Token]:
    targets = {label: {"href": target, "title": ""} for label, target in references}
    return _markdown.inline.parse(source, _markdown, {"references": targets} if targets else {}, [])


def reference_label(text: str) -> str:
    return normalizeReference(text)


def _too_deep(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Past its own limit of nesting markdown-it drops the text. This keeps it, as a paragraph."""
    return state.level >= _MAX_LEVEL and rules_block.paragraph(state, start, end, silent)


def _table(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """The same lines as markdown-it's rule takes, as one token. Its tokens are slow, and omit surplus cells."""
    if not (is_table := rules_block.table(state, start, end, True)) or silent:
        return is_table
    parent, state.parentType = state.parentType, "table"
    enders = state.md.block.ruler.getRules("blockquote")
    lines: list[str] = []
    for at in range(start, end):
        line = state.src[state.bMarks[at] + state.tShift[at] : state.eMarks[at]].strip()
        if len(lines) >= 2 and (
            not line
            or not 0 <= state.sCount[at] - state.blkIndent < 4
            or (line[0] != "|" and any(rule(state, at, end, True) for rule in enders))
        ):
            break
        lines.append(line)
    state.parentType, state.line = parent, start + len(lines)
    token = state.push("table", "table", 0)
    token.content, token.map = "\n".join(lines), [start, state.line]
    return True


def _footnote_definition(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    if not state.src.startswith("[^", state.bMarks[start] + state.tShift[start]):
        return False
    from mdit_py_plugins.footnote.index import footnote_def

    return footnote_def(state, start, end, silent)


def _footnote_reference(state: StateInline, silent: bool) -> bool:
    """A number is a footnote before its definition arrives. A name may be a regular expression, such as [^a-z]."""
    # Refusing to look ahead lets a footnote stand in a link's text.
    if silent or not (match := _FOOTNOTE.match(state.src, state.pos, state.posMax)):
        return False
    if not match[1].isdecimal() and reference_label(f"^{match[1]}") not in state.env.get("references", ()):
        return False
    state.push("footnote", "", 0).content = match[1]
    state.pos = match.end()
    return True


def _bare_url(state: StateInline, silent: bool) -> bool:
    """Found while parsing, so that the underscores in an address are not taken for emphasis."""
    if silent or state.linkLevel or not (match := _URL_REST.match(state.src, state.pos, state.posMax)):
        return False
    if not (scheme := next((each for each in ("https", "http") if state.pending.endswith(each)), "")):
        return False
    rest = match[0]
    surplus = {closer: rest.count(closer) - rest.count(opener) for closer, opener in _BRACKETS.items()}
    end = len(rest)
    while end > 3 and ((last := rest[end - 1]) in ".,:;!?'*_~" or surplus.get(last, 0) > 0):
        surplus[last], end = surplus.get(last, 0) - 1, end - 1
    if end == 3:
        return False
    state.pending = state.pending.removesuffix(scheme)
    url = scheme + rest[:end]
    state.push("link_open", "a", 1).attrs = {"href": state.md.normalizeLink(url)}
    state.push("text", "", 0).content = url
    state.push("link_close", "a", -1)
    state.pos += end
    return True


def _long_text(state: StateInline, silent: bool) -> bool:
    """markdown-it copies all the pending text for each mark that no rule takes, so that is kept short."""
    if not silent and len(state.pending) > _MAX_PENDING:
        state.pushPending()
    return False


class _Markdown(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        """Any target may be shown. Which ones open is decided when they are drawn."""
        return True


def _build() -> MarkdownIt:
    options: dict[str, Any] = {"html": False, "inline_definitions": True, "maxNesting": _MAX_LEVEL + 4}
    markdown = _Markdown("commonmark", options).enable(["table", "strikethrough"])
    markdown.disable(["html_block", "html_inline"])
    blocks, inlines = markdown.block.ruler, markdown.inline.ruler
    blocks.at("table", _table, {"alt": ["paragraph", "reference"]})
    blocks.before("table", "too_deep", _too_deep)
    blocks.before("reference", "footnote", _footnote_definition, {"alt": ["paragraph", "reference"]})
    inlines.before("link", "footnote", _footnote_reference)
    inlines.push("bare_url", _bare_url)
    inlines.push("long_text", _long_text)
    return markdown


_markdown = _build()
