"""Which hooks an event is for."""

import fnmatch
import re
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from mendcode.api.daemon import UserError
from mendcode.system.globs import Glob

_LONGEST = 1000
_NAMES = re.compile(r"[\w|, -]*")
_RULE = re.compile(r"([\w-]+)(?:\((.*)\))?", re.DOTALL)
_SEPARATOR = re.compile(r"[;&|\n()`{}]")
_LEAD = re.compile(r"""\A\s*(?:(?:\w+=(?:"[^"]*"|'[^']*'|\S)*+|if|then|else|do|while|time|!)\s+)*""")
_QUOTING = re.compile(r"""["'\\]""")
_WRAPPERS = re.compile(r"sudo|doas|env|command|exec|eval|nice|nohup|setsid|stdbuf|timeout|xargs|(ba|da|z)?sh")


class Matcher:
    """Everything; or exact names, with | between them; or a regular expression that is found in the name."""

    def __init__(self, text: str) -> None:
        self.text = "" if text.strip() == "*" else text.strip()
        if len(text) > _LONGEST:
            raise UserError(f"the matcher is over {_LONGEST:,} characters")

    @cached_property
    def _patterns(self) -> tuple[re.Pattern[str], re.Pattern[str]]:
        """As written, and in any letter case. Compiling can be made slow, so it waits for the project's trust."""
        names = "|".join(re.findall(r"[\w-]+", self.text))
        pattern = f"^(?:{names})$" if self.text and _NAMES.fullmatch(self.text) else self.text
        try:
            return re.compile(pattern), re.compile(pattern, re.IGNORECASE)
        except (re.error, OverflowError, RecursionError) as error:
            raise UserError(f"the matcher is not a regular expression ({error})") from None

    def matches(self, name: str, *, exactly: bool = False) -> bool:
        return bool(self._patterns[0 if exactly else 1].search(name))

    def takes_alias(self, name: str) -> bool:
        """`^(?!Bash)` does not mean to let the same tool in by its other name."""
        return "(?!" not in self.text and self.matches(name)


class Condition:
    """A hook's `if`, such as `Bash(git push*)` or `Edit(*.ts)`. In doubt the hook runs."""

    def __init__(self, text: str) -> None:
        if len(text) > _LONGEST or not (rule := _RULE.fullmatch(text.strip())):
            raise UserError("`if` must look like Bash(git *) or Edit(*.ts)")
        self.text, self._tool, self._pattern = text, rule[1].lower(), rule[2] or "*"
        self._glob = Glob(self._pattern.removeprefix("~"))

    def holds(self, names: tuple[str, ...], given: Mapping[str, Any], project: Path) -> bool:
        names = tuple(name.lower() for name in (*names, *["Edit"] * ("Write" in names)))
        if not any(name == self._tool or name.startswith(f"{self._tool}__") for name in names):
            return False
        if "bash" in names:
            line = given["command"].replace("\\\n", "")
            return any(map(self._covers, [line, *_SEPARATOR.split(line)]))
        if not (isinstance(name := given.get("file_path"), str) and (path := Path(name)).is_relative_to(project)):
            return True
        return self._glob.matches(path.relative_to(project).as_posix()) or self._glob.matches(path.as_posix())

    def _covers(self, command: str) -> bool:
        """However the program is spelt. After one that runs another, the command may begin at any word."""
        first, *rest = _QUOTING.sub("", _LEAD.sub("", command)).split() or [""]
        program = first.rpartition("/")[2]
        pattern = _QUOTING.sub("", self._pattern).replace("[", "[[]")
        # A space at the end of both lets `rm *` take `rm`, and not `rmdir`.
        pattern = re.sub(r":\*$", "*", pattern) + " " * (not pattern.endswith("*"))
        patterns = [pattern, *[f"*[ /]{pattern}"] * bool(_WRAPPERS.fullmatch(program))]
        lines = [" ".join([name, *rest, ""]) for name in {first, program}]
        return any(fnmatch.fnmatchcase(line, each) for line in lines for each in patterns)
