import json
import random

import pytest

from mendcode.protocol.framing import LineSplitter, encode
from mendcode.protocol.rpc import RpcError, parse_request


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


@pytest.mark.parametrize(
    ("names", "number", "answered"),
    [
        ("jsonrpc id method params", 7, 7),
        ("method id params", "a-1", "a-1"),
        ("method params jsonrpc id", -7, -7),
        ("params id method", 7, 7),
        ("method params", 7, None),
        ("id result", 7, None),
    ],
)
def test_a_request_with_too_many_values_is_refused_by_its_id(names, number, answered):
    many = {"id": 1, "values": [0] * 140_000, "last": {"a": 0, "id": 2}}
    values = {"jsonrpc": "2.0", "id": number, "method": "hello", "params": many, "result": many}
    with pytest.raises(RpcError, match="too many values") as refused:
        parse_request(json.dumps({name: values[name] for name in names.split()}).encode())
    assert refused.value.request_id == answered
