"""Choosing the recent steps that stay as they are."""

from typing import NamedTuple

from mendcode.api.daemon.models import ResultsMessage
from mendcode.engines.native.estimates import CHARACTERS_PER_TOKEN, tokens_in_message
from mendcode.engines.native.history import History

_SHORTEST_RESULT = 300  # bytes
_CUT_NOTE_TOKENS = 30


class Tail(NamedTuple):
    first: int  # the `seq` from which events are kept
    tokens: int
    clipped_to: int | None = None  # bytes of each result


def open_results(history: History) -> ResultsMessage | None:
    """Those that the model has not yet seen."""
    return next((each for each in history.open_step() if isinstance(each, ResultsMessage)), None)


def waiting_tokens(history: History) -> int:
    """Of what the user and features have said since the last reply, which stays whole."""
    return sum(tokens_in_message(each) for each in history.open_step() if not isinstance(each, ResultsMessage))


def choose_tail(history: History, usual: int, most: int, last_seq: int) -> Tail:
    """It starts at a reply, so no result loses its call. Unseen results may take `most` tokens, not the `usual`."""
    total = history.messages()[1]
    for seq, before in history.replies:
        if total - before <= min(usual, total // 2):
            return Tail(seq, total - before)
    if not (unseen := open_results(history)):
        return Tail(history.answered_at + 1, waiting_tokens(history))
    seq, before = history.replies[-1]
    if total - before <= most:
        return Tail(seq, total - before)
    sizes = sorted(len(result.text.encode()) for result in unseen.results)
    others = total - before - tokens_in_message(unseen) + _CUT_NOTE_TOKENS * len(sizes)
    room = (most - others) * CHARACTERS_PER_TOKEN
    while len(sizes) > 1 and sizes[0] * len(sizes) <= room:  # short results leave their share to the long ones
        room -= sizes.pop(0)
    if room // len(sizes) < _SHORTEST_RESULT:
        return Tail(last_seq + 1, waiting_tokens(history))
    return Tail(seq, most, room // len(sizes))
