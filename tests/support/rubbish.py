"""Bad input, made by damaging good input."""

import copy
import re

ODD_TEXT = [*"\0\t\n\r \x1b\x7f\x85\u2028\ufeff\u202e\u0301é日😀İß²٣\\/\"'`$*?!#%&(),-.:;<=>@[]{}|~+_0", "\r\n", "\n\n"]
ODD_TEXT += ["9" * 30, "9" * 5000, "-1", "1e999", "nan", "..", "\\u", "\\ud800", "[" * 1200, '{"a":' * 1200, "(" * 1200]
ODD_VALUES = [
    None,
    True,
    False,
    0,
    -1,
    1.5,
    1 << 70,
    10**400,
    1e308,
    float("nan"),
    float("inf"),
    "",
    " ",
    "x",
    "\ud800",
]
ODD_VALUES += ["\0", "\x1b[2J", [], [None], [1], ["x"], [[]], [{}], {}, {"x": None}, {"type": []}, {"text": 1}]
_TOKEN = re.compile(r"\w+|\s+|.", re.DOTALL)


def _span(chance, tokens):
    start = chance.randint(0, len(tokens))
    return slice(start, start + chance.choice([0, 1, 1, 2, 3, 8]))


def mangled(chance, examples):
    """One of them, with pieces cut, repeated, or replaced by odd ones or another's."""
    tokens = _TOKEN.findall(chance.choice(examples))
    for _ in range(chance.choice([1, 1, 2, 3, 8])):
        span, other = _span(chance, tokens), _TOKEN.findall(chance.choice(examples)[:2000])
        odd = [chance.choice(ODD_TEXT)]
        tokens[span] = chance.choice([[], odd, odd, tokens[span] * 3, other[_span(chance, other)]])
    return "".join(tokens[: _span(chance, tokens).start] if chance.random() < 0.1 else tokens)


def stretched(chance, examples):
    """The start of one of them, a piece to repeat, and an end."""
    tokens = _TOKEN.findall(chance.choice(examples) if chance.random() < 0.7 else mangled(chance, examples))
    span = _span(chance, tokens)
    piece = "".join(tokens[span]) if chance.random() < 0.6 else ""
    piece += chance.choice([*" \n\t", *ODD_TEXT]) * (not piece or chance.random() < 0.2)
    return "".join(tokens[: span.start]), piece[:40], chance.choice(["".join(tokens[span.start :])] * 2 + ["x"])


def _places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from _places(value[key])


def bent(chance, value):
    """A copy of JSON data in which one part is missing, or of another type."""
    if places := list(_places(value := copy.deepcopy(value))):
        holder, key = chance.choice(places)
        holder[key] = copy.deepcopy(chance.choice(ODD_VALUES))
        if chance.random() < 0.15:
            del holder[key]
    return value


def disordered(chance, messages):
    """A few of them bent, left out or repeated."""
    messages = list(messages)
    for _ in range(chance.choice([1, 1, 2, len(messages) // 8 + 1])):
        one = messages[at := chance.randrange(len(messages))]
        messages[at : at + 1] = chance.choice([[bent(chance, one)]] * 6 + [[one, one], [] if at else [one]])
    return messages
