"""Whatever a parser is given, it answers or raises its declared error."""

import pytest

from support.parsers import PARSERS, attempt
from support.rubbish import mangled

# As `rubbish.stretched` gives them. In quadratic time each would take minutes.
REPETITIONS = [
    ("keys", "", "\r", ""),
    ("patches", "*** Begin Patch\n*** Add File: a", " ", "b\n+c\n*** End Patch"),
    ("patched files", "*** Add File: a", " ", "b"),
    ("patched files", "", "\n", "x"),
    ("qualified names", "a", " ", "b"),
    ("quoting tags", "", "<!--", ""),
    ("dollars", "+", " ", "x"),
    ("tokens", "1", " ", "x"),
    ("loop options", "", "-a ", ""),
    ("review options", "", "-a ", ""),
    ("globs", "", "[", ""),
    ("ignore files", "a", "*", "x"),
]


@pytest.mark.filterwarnings("ignore::FutureWarning:pathspec")  # as the product does
@pytest.mark.parametrize("name", PARSERS)
def test_damaged_input(name, setting, chance, rounds):
    parser = PARSERS[name]
    for example in parser.examples:
        parser.read(example, setting)
    for _ in rounds(parser.rounds):
        attempt(parser, mangled(chance, parser.examples), setting)


@pytest.mark.parametrize(("name", "start", "piece", "end"), REPETITIONS)
def test_a_long_repetition_is_got_through(setting, name, start, piece, end):
    attempt(PARSERS[name], start + piece * 300_000 + end, setting)
