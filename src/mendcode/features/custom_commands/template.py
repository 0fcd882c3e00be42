"""From a template and its arguments to a prompt. Nothing that is put in is ever read as a template."""

import re
import sys

from mendcode.api.daemon import UserError
from mendcode.api.daemon.commands import MAX_PROMPT_CHARACTERS, InlineCall
from mendcode.system.words import split_words

MAX_INLINE = 20
_INLINE_SECONDS = 30
# A code span is matched too, so that `println!` and the next backtick are not taken for a marker.
_MARKER = re.compile(r"!`([^`]+)`|`[^`\n]*`")
_PLACEHOLDER = re.compile(r"\$ARGUMENTS(?:\[(\d)\])?(?!\w)|\$(\d)(?![.,]?\d)")  # $100 and $1.50 are prices
# Shell after which a word in single quotes is sure to be just that. Arithmetic, a subscript, a here-document or a
# comment would give its quotes no meaning.
_PLAIN_SHELL = re.compile(
    r"""(?: \\[^\n] | (?<=[ \t])\\\n | '[^']*' | \$'(?:\\.|[^'\\])*'
        | "(?: \\[^\n] | \$\{\w+\} | \$\([^()'"\\\#<\n]*\) | \$(?![({\[]) | [^"\\$] )*+"
        | \$\{\w+\} | \$\((?!\() | \$[\w?\#@*!$-] | \$(?=[\s|)])
        | (?<=[\w/.:=%])\# | \((?!\() | <<< | <(?!<) | (?<![\w(])\[[ ] | \[[\w.!^*-]*\]
        | [^\\'"$\#(<\[]
    )*+""",
    re.VERBOSE | re.DOTALL,
)
# Bash evaluates a value once more in these, even one that reaches them through a variable.
_EVALUATES = re.compile(r"\(\(|\[\[|\$\[|(?:\[|\btest)\s+(?:!\s+)?-v\s")
_DESCRIPTOR = re.compile(r"[<>]&(?![\d-][\s;|&)])")  # what follows it is expanded twice


def inline_count(template: str) -> int:
    return sum(bool(match[1]) for match in _MARKER.finditer(template))


class Filling:
    def __init__(self, name: str, template: str, arguments: str, *, counts_from_zero: bool) -> None:
        self._name, self._template, self._arguments = name, template, arguments
        self._room = MAX_PROMPT_CHARACTERS
        self._words, self._first = split_words(self._counted(arguments)), 0 if counts_from_zero else 1
        self._placeholders = self._placeholders_in(template)
        self._last = max((int(each[2]) for each in self._placeholders if each[2]), default=None)
        self._room = MAX_PROMPT_CHARACTERS

    def parts(self, *, runs_shell: bool = True) -> list[str | InlineCall]:
        parts, at = list[str | InlineCall](), 0
        for marker in _MARKER.finditer(self._template):
            if marker[1] and runs_shell:
                command = self._shell(marker[1])
                call = InlineCall("shell", {"command": command, "timeout": _INLINE_SECONDS}, f"!`{command}`")
                parts, at = [*parts, self._text(self._template[at : marker.start()]), call], marker.end()
        rest = f"\n\n{self._arguments}" if self._arguments and not self._placeholders else ""
        return [*parts, self._text(self._template[at:]) + rest]

    def _placeholders_in(self, text: str) -> list[re.Match[str]]:
        return [each for each in _PLACEHOLDER.finditer(text) if not each[2] or int(each[2]) >= self._first]

    def _values(self, placeholder: re.Match[str]) -> list[str]:
        if placeholder[1]:
            return self._words[int(placeholder[1]) :][:1]
        if not placeholder[2]:
            return self._words
        index = int(placeholder[2]) - self._first
        return self._words[index:] if int(placeholder[2]) == self._last else self._words[index : index + 1]

    def _counted(self, value: str) -> str:
        """As it grows, since a template may repeat long arguments thousands of times."""
        if (room := self._room - len(value)) < 0:
            raise UserError(
                f"With these arguments /{self._name} is over the limit of {MAX_PROMPT_CHARACTERS:,} characters. "
                "Put long text in a file, and mention that with @."
            )
        self._room = room
        return value

    def _text(self, text: str) -> str:
        pieces, at = list[str](), 0
        for each in self._placeholders_in(text):
            value = " ".join(self._values(each)) if each.lastindex else self._arguments
            pieces += [text[at : each.start()], self._counted(value)]
            at = each.end()
        return "".join(pieces) + text[at:]

    def _shell(self, fragment: str) -> str:
        checked, unchecked, at = "", "", 0
        evaluates = _EVALUATES.search(fragment.replace("\\\n", ""))
        for each in self._placeholders_in(fragment):
            unchecked, at = unchecked + fragment[at : each.start()], each.end()
            if not any(values := self._values(each)):
                continue
            if sys.platform == "win32":
                raise UserError(f"/{self._name} puts {each[0]} in a shell command, which is refused on Windows.")
            if evaluates or _DESCRIPTOR.search(unchecked) or not _PLAIN_SHELL.fullmatch(unchecked):
                raise UserError(
                    f"/{self._name} has {each[0]} in a shell command where it cannot be quoted safely: inside quotes, "
                    f"after a backslash, << or a comment, or beside arithmetic or [[. Write {each[0]} as a bare word."
                )
            quoted = " ".join("'{}'".format(value.replace("'", "'\\''")) for value in values)
            checked, unchecked = checked + unchecked + self._counted(quoted), ""
        return checked + unchecked + fragment[at:]
