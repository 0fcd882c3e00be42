"""A search for input that takes a parser more than linear time. It measures, so it runs only when it is named."""

import time

import pytest

from support.parsers import PARSERS, attempt
from support.rubbish import stretched

SIZES = (2000, 16_000, 128_000)  # characters of repetition
MOST_GROWTH = 32  # from one size to the next. A line gives 8, and a square 64


def seconds(parser, setting, case, size):
    """The least of a few tries, since noise only ever adds time."""
    start, piece, end = case
    least = float("inf")
    for number in range(3):
        text = start + piece * (size // len(piece) + number) + end  # never the same, which a cache would know
        began = time.thread_time()
        attempt(parser, text, setting)
        if (least := min(least, time.thread_time() - began)) < 0.05:
            break
    return least


@pytest.mark.parametrize("name", PARSERS)
def test_time_grows_no_faster_than_the_input(name, setting, chance, rounds):
    parser = PARSERS[name]
    for _ in rounds(parser.rounds // 10):
        case = stretched(chance, parser.examples)
        if (middle := seconds(parser, setting, case, SIZES[1])) < 0.05:
            continue
        # Where a fast path ends there is one jump. A square has two.
        if middle > MOST_GROWTH * seconds(parser, setting, case, SIZES[0]):
            assert seconds(parser, setting, case, SIZES[2]) < MOST_GROWTH * middle, f"{case!r:.900}"
