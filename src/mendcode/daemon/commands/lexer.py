"""Words and redirects, read from the source by bash's rules.

The grammar splits some words wrongly and overlooks some expansions, so it is trusted only to say where a command is.
"""

import re
from collections.abc import Callable

from mendcode.daemon.commands.syntax import Piece, Redirect, Script, Simple, Unreadable, Word

WORD_ENDS = " \t\n;&|<>()"
_BLANKS = re.compile(r"(?:[ \t]|\\\n)*")
_OPERATOR = re.compile(r"(?:\d?(<<<|>>|>&|<&|>\||>|<)|(&>>|&>))(?![(<>])")
_BARE = re.compile(r"""[^ \t\n;&|<>()'"\\$`]+""")
_IN_QUOTES = re.compile(r'[^"\\$`]+')
_VARIABLE = re.compile(r"\$(?:([A-Za-z_]\w*+|[?#$!])|\{([A-Za-z_]\w*|PIPESTATUS\[\d\])\})(?!\\\n)", re.ASCII)
_PLAIN_DOLLAR = re.compile(r"\$(?=[ \t\n/|).,:;=^%+\]]|\\[^\n]|\Z)")


class Lexer:
    def __init__(self, source: str, nested: Callable[[int], tuple[Script, int]]) -> None:
        self._source = source
        self._nested = nested  # the substitution that starts at an offset, and its end

    def read(self, at: int, end: int) -> Simple:
        source, command = self._source, Simple()
        while (at := self._skip_blanks(at, end)) < end:
            if operator := _OPERATOR.match(source, at):
                # Here bash may take the end of the last word for a descriptor, or for a variable to assign.
                if at and source[at - 1] in "0123456789}":
                    raise Unreadable("a redirect joined to a word")
                target, at = self._word(self._skip_blanks(operator.end(), end), end)
                command.redirects.append(Redirect(operator[1] or operator[2], target))
            else:
                word, at = self._word(at, end)
                command.words.append(word)
        if at > end or source[end : end + 1] not in WORD_ENDS:
            raise Unreadable("a word whose end is unclear")
        return command

    def _skip_blanks(self, at: int, end: int) -> int:
        blanks = _BLANKS.match(self._source, at, end)
        return max(at, blanks.end()) if blanks else at

    def _word(self, start: int, end: int) -> tuple[Word, int]:
        source, at, pieces = self._source, start, list[Piece]()
        if source.startswith("<(", at):
            script, at = self._nested(at)
            pieces.append(Piece("pipe", source[start:at], True, script))
            end = at
        while at < end and source[at] not in WORD_ENDS:
            if bare := _BARE.match(source, at, end):
                pieces.append(Piece("text", bare[0], False))
                at = bare.end()
            elif source[at] == "'":
                if (close := source.find("'", at + 1, end)) < 0:
                    raise Unreadable("an open quote")
                pieces.append(Piece("text", source[at + 1 : close], True))
                at = close + 1
            elif source[at] == '"':
                at = self._quoted(at + 1, end, pieces)
            elif source[at] == "\\":
                if source[at + 1 : at + 2] in ("", "\n"):
                    raise Unreadable("a line break inside a word")
                pieces.append(Piece("text", source[at + 1], True))
                at += 2
            else:
                at = self._expansion(at, pieces, is_quoted=False)
        is_joined = pieces and pieces[0].kind == "pipe" and source[at : at + 1] not in WORD_ENDS
        if not pieces or is_joined or source[start] == "#" or source.startswith(("(", "<(", ">("), at):
            raise Unreadable("syntax that is not understood")
        return Word(source[start:at], tuple(pieces)), at

    def _quoted(self, at: int, end: int, pieces: list[Piece]) -> int:
        source = self._source
        pieces.append(Piece("text", "", True))
        while at < end:
            if text := _IN_QUOTES.match(source, at, end):
                pieces.append(Piece("text", text[0], True))
                at = text.end()
            elif source[at] == '"':
                return at + 1
            elif source[at] == "\\":
                escaped = source[at + 1 : at + 2]
                if escaped != "\n":
                    pieces.append(Piece("text", escaped if escaped in '$`"\\' else f"\\{escaped}", True))
                at += 2
            elif source.startswith(('$"', "$'"), at):
                pieces.append(Piece("text", "$", True))
                at += 1
            else:
                at = self._expansion(at, pieces, is_quoted=True)
        raise Unreadable("an open quote")

    def _expansion(self, at: int, pieces: list[Piece], *, is_quoted: bool) -> int:
        source = self._source
        if source.startswith("$(", at) and not source.startswith("$((", at):
            script, end = self._nested(at)
            pieces.append(Piece("output", source[at:end], is_quoted, script))
            return end
        if variable := _VARIABLE.match(source, at):
            pieces.append(Piece("variable", variable[1] or variable[2], is_quoted))
            return variable.end()
        if _PLAIN_DOLLAR.match(source, at):
            pieces.append(Piece("text", "$", True))
            return at + 1
        raise Unreadable("backticks" if source[at] == "`" else f"the expansion `{source[at : at + 8].split()[0]}…`")
