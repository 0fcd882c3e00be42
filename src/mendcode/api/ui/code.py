"""Syntax highlighting. Pygments is imported when the first piece of code in a named language is drawn."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from mendcode.api.ui.rows import Row, Span, literal

if TYPE_CHECKING:
    from pygments.lexer import Lexer

_MAX_HIGHLIGHTED = 80_000  # characters of one source; the rest is drawn in one colour
_MAX_LINE = 500  # some lexers are quadratic in the length of a line
_PLAIN = "codeText"
_NO_LANGUAGE = {"", "text", "txt", "plain", "plaintext", "output", "raw", "mermaid"}
_STYLES = {
    "Keyword": "keyword",
    "Keyword.Type": "type",
    "Keyword.Constant": "number",
    "Operator": "operator",
    "Operator.Word": "keyword",
    "Literal.String": "string",
    "Literal.String.Escape": "type",
    "Literal.String.Interpol": "type",
    "Literal.Number": "number",
    "Literal.Date": "number",
    "Comment": "comment italic",
    "Comment.Preproc": "keyword",
    "Comment.PreprocFile": "string",
    "Name.Function": "function",
    "Name.Decorator": "function",
    "Name.Tag": "function",
    "Name.Attribute": "type",
    "Name.Builtin": "type",
    "Name.Class": "type",
    "Name.Exception": "type",
    "Name.Constant": "number",
    "Generic.Inserted": "green",
    "Generic.Deleted": "red",
    "Generic.Error": "red",
    "Generic.Heading": "function bold",
    "Generic.Subheading": "function",
    "Generic.Prompt": "comment",
    "Generic.Strong": f"{_PLAIN} bold",
    "Generic.Emph": f"{_PLAIN} italic",
}
# Names and endings that Pygments lacks, or that several of its lexers claim.
_PREFERRED = {
    ending: language
    for language, endings in {
        "bash": "env",
        "c": "h",
        "html": "html svelte",
        "json": "jsonc jsonl",
        "objective-c": "m",
        "perl": "pl",
        "splus": "r",
        "typescript": "mts cts",
        "verilog": "v",
        "xml": "svg",
        "yaml": "yml",
    }.items()
    for ending in endings.split()
}
# What may run over several lines. The first branch steps over one-line strings, which may hold any of the openers.
_ENCLOSED = re.compile(
    r"""(?:"(?!"")(?:[^"\\\n]|\\.){0,200}"|'(?!'')(?:[^'\\\n]|\\.){0,200}')"""
    r"""|("{3}|'{3}|`|(?<![\w*.])/\*|<!--|<script\b|<style\b)"""
)
_CLOSERS = {"/*": "*/", "<!--": "-->", "<script": "</script", "<style": "</style"}
_ENOUGH_LINES, _MANY_LINES, _MAX_LINES, _MAX_PIECE = 16, 48, 200, 12_000


def highlight(source: str, language: str) -> list[Row]:
    """One row for each line, not wrapped. An unknown language gives plain rows."""
    text = literal(source).removesuffix("\n")
    return [row for start, piece in pieces(text) for row in highlight_piece(piece, language, start)]


def language_of(path: str) -> str:
    """The language of a file by its name, or an empty string."""
    name = re.split(r"[/\\]", path)[-1]
    ending = name.rpartition(".")[2].lower() if "." in name else ""
    _, files = _catalog()
    return files.get(name) or _PREFERRED.get(ending) or files.get(f"*.{ending}", "")


def pieces(text: str, start: int = 0) -> Iterator[tuple[int, str]]:
    """Runs of whole lines that can be lexed alone, each with its offset.

    Where a piece ends depends on nothing after it, so in growing code only the last piece is lexed again.
    """
    at, count, closer = start, 0, ""
    while (end := text.find("\n", at)) >= 0:
        count, closer = count + 1, _still_open(text[at : min(end, at + _MAX_LINE)], closer)
        is_due = not closer and count >= (_ENOUGH_LINES if at == end else _MANY_LINES)
        at = end + 1
        if is_due or count >= _MAX_LINES or end - start >= _MAX_PIECE:
            yield start, text[start:end]
            start, count, closer = at, 0, ""
    yield start, text[start:]


def highlight_piece(piece: str, language: str, start: int) -> list[Row]:
    """The rows of one of the `pieces` of literal text."""
    lines = piece.split("\n")
    lexer = _lexer(language.lower()) if start < _MAX_HIGHLIGHTED and piece else None
    lexed = _lex(lexer, "".join([f"{each}\n" if len(each) <= _MAX_LINE else "\n" for each in lines])) if lexer else []
    lexed += [[]] * (len(lines) - len(lexed))
    # Some lexers drop or rewrite text. What is shown must be the source, so such a line stays plain.
    return [
        tuple(spans) if "".join([span.text for span in spans]) == each else (Span(each, _PLAIN),)
        for each, spans in zip(lines, lexed, strict=False)
    ]


def _still_open(line: str, closer: str) -> str:
    """What must yet close the string or comment that runs past the end of this line."""
    at = 0
    while True:
        if closer:
            if (found := line.find(closer, at)) < 0:
                return closer
            at = found + len(closer)
        if not (match := _ENCLOSED.search(line, at)):
            return ""
        at, closer = match.end(), _CLOSERS.get(match[1], match[1] or "")


def _lex(lexer: "Lexer", text: str) -> list[list[Span]]:
    lines: list[list[Span]] = [[]]
    run, style = "", _PLAIN
    try:
        for _, kind, value in lexer.get_tokens_unprocessed(text):
            if (following := _style(kind)) != style and value.strip(" "):
                if run:
                    lines[-1].append(Span(run, style))
                run, style = "", following
            run += value
            if "\n" in value:
                *ended, run = run.split("\n")
                for each in ended:
                    if each:
                        lines[-1].append(Span(each, style))
                    lines.append([])
                style = style if run else _PLAIN
    except Exception:  # a fault in one of 600 lexers costs only the colours
        return []
    return lines


@cache
def _style(kind: tuple[str, ...]) -> str:
    return _STYLES.get(".".join(kind)) or (_style(kind[:-1]) if kind else _PLAIN)


@lru_cache(64)
def _lexer(language: str) -> "Lexer | None":
    if language in _NO_LANGUAGE:
        return None
    from pygments.lexers import get_lexer_by_name

    names, _ = _catalog()
    name = language if language in names else language_of(language if "." in language else f".{language}")
    # Asking for a name that it lacks would make Pygments search every installed package for plug-ins.
    return get_lexer_by_name(name, startinline=True) if name in names and name not in _NO_LANGUAGE else None


@cache
def _catalog() -> tuple[set[str], dict[str, str]]:
    """Every name of a language, and the language of each file name or `*.ending`."""
    from pygments.lexers import get_all_lexers

    names: set[str] = set()
    files: dict[str, str] = {}
    for _, aliases, patterns, _ in get_all_lexers(plugins=False):
        names.update(aliases)
        for pattern in patterns if aliases else ():
            if pattern not in files or pattern[2:] in aliases:
                files[pattern] = aliases[0]
    return names, files
