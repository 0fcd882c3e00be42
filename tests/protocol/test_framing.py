import json
import random

import pytest

from mendcode.protocol.framing import LineSplitter, encode


def in_pieces(chance, data):
    while data:
        size = chance.choice([1, 2, 7, 300])
        yield data[:size]
        data = data[size:]


@pytest.mark.parametrize("seed", range(5))
def test_messages_survive_any_split(seed):
    chance = random.Random(seed)
    alphabet = ["\n", "\r", "\u2028", "\x85", "😀", "\udcff", '"', "\\", "\0", "a"]
    messages = [{"id": n, "text": "".join(chance.choices(alphabet, k=chance.randrange(40)))} for n in range(200)]
    splitter = LineSplitter()
    lines = [line for piece in in_pieces(chance, b"".join(map(encode, messages))) for line in splitter.feed(piece)]
    assert list(map(json.loads, lines)) == [{"jsonrpc": "2.0", **message} for message in messages]


@pytest.mark.parametrize("seed", range(5))
def test_each_oversized_line_is_reported_once_and_its_neighbours_are_whole(seed):
    chance = random.Random(seed)
    lines = [b"x" * chance.choice([0, 1, 19, 20, 21, 500]) for _ in range(200)]
    splitter = LineSplitter(20)
    got = [line for piece in in_pieces(chance, b"\n".join(lines) + b"\n") for line in splitter.feed(piece)]
    assert got == [line if len(line) <= 20 else None for line in lines if line]
