"""One reader for each tool. It drops the lines that it knows to be noise, and keeps those that report a failure.

A test can print anything, so a line's place counts as much as its text. Every pattern takes time linear in the line.
"""

from collections.abc import Callable
from typing import NamedTuple

from mendcode.features.output_filters.readers import cargo, git, go, jest, npm, pip, pytest, tsc, unittest, vitest
from mendcode.features.output_filters.sheet import Sheet


class Reader(NamedTuple):
    read: Callable[[Sheet], None]
    signs: tuple[str, ...]  # any one shows that a script ran the tool

    def is_in(self, text: str) -> bool:
        return any(sign in text for sign in self.signs)


READERS = {
    "pytest": Reader(pytest.read, ("= test session starts =", "[100%]\n", "= FAILURES =", "= ERRORS =")),
    "unittest": Reader(unittest.read, (f"{unittest.RULE}\nRan ", f"{unittest.FAILURE_RULE}\n")),
    "jest": Reader(jest.read, ("\nTest Suites: ", "\n  ● ")),
    "vitest": Reader(vitest.read, (" RUN  v", "\n Test Files  ")),
    "cargo": Reader(cargo.read, ("\ntest result: ", "   Compiling ", "    Finished ")),
    "go": Reader(go.read, ("ok  \t", "FAIL\t", "=== RUN ")),
    "tsc": Reader(tsc.read, (" - Projects in this build:",)),
    "npm": Reader(npm.read, ("npm notice", "npm http ", "`npm fund`")),
    "pip": Reader(pip.read, ("Successfully installed ", "Requirement already satisfied: ")),
    "git": Reader(git.read, ("Cloning into ",)),
}
