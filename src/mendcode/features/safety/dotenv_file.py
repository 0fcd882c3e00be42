"""Reading a `.env` for its names and values. Nothing in it is expanded or run."""

import io
from pathlib import Path
from typing import NamedTuple

from mendcode.api.client import UserError
from mendcode.system.files import read_limited

MAX_BYTES = 1 << 20


class Parsed(NamedTuple):
    values: dict[str, str]
    warnings: list[str]


def read(path: Path) -> Parsed:
    try:
        return parse(read_limited(path, MAX_BYTES).decode("utf-8-sig"), str(path))
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8. Save it as UTF-8.") from None
    except FileNotFoundError:
        raise UserError(f"{path} does not exist. Name the file to import.") from None


def parse(text: str, source: str) -> Parsed:
    from dotenv.parser import parse_stream

    bindings = list(parse_stream(io.StringIO(text, newline=None)))
    values = {each.key: each.value for each in bindings if each.key and each.value}
    if not values:
        raise UserError(f"There is no NAME=value line in {source}.")
    # A line that does not parse may hold a secret, so only its number is given.
    broken = [each.original for each in bindings if each.error]
    lines = [line + written[: -len(written.lstrip())].count("\n") for written, line in broken]
    return Parsed(values, [f"Line {line} of {source} is not NAME=value, and was skipped." for line in lines[:5]])
