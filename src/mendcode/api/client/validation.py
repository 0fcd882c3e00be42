"""Checking the host's parameters against the protocol's types, at a fraction of what importing pydantic costs."""

import functools
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from typing_extensions import is_typeddict

from mendcode.system.errors import UsageError

_WORDS = {str: "a string", int: "an integer", bool: "true or false", list: "an array", dict: "an object"}
_fields = functools.cache(get_type_hints)


def check(value: Any, expected: Any, path: str) -> None:
    options = get_args(expected) if get_origin(expected) in (Union, UnionType) else (expected,)
    fitting = [option for option in options if _resembles(value, option)]
    if not fitting:
        raise UsageError(f"`{path}` must be {' or '.join(_words(each) for each in options if each is not NoneType)}.")
    if len(fitting) > 1:  # objects that their `type` tells apart
        tags = {get_args(_fields(option)["type"])[0]: option for option in fitting}
        if (tag := value.get("type")) not in list(tags):
            raise UsageError(f"`{path}.type` must be one of {', '.join(tags)}.")
        fitting = [tags[tag]]
    if is_typeddict(shape := fitting[0]):
        for name, inner in _fields(shape).items():
            if name in value:
                check(value[name], inner, f"{path}.{name}")
            elif name in shape.__required_keys__:
                raise UsageError(f"`{path}.{name}` is missing.")
    elif get_origin(shape) is list:
        for index, each in enumerate(value):
            check(each, get_args(shape)[0], f"{path}[{index}]")


def _json_type(expected: Any) -> Any:
    return dict if is_typeddict(expected) else get_origin(expected) or expected


def _resembles(value: Any, expected: Any) -> bool:
    """Without looking inside it."""
    return value in get_args(expected) if get_origin(expected) is Literal else type(value) is _json_type(expected)


def _words(expected: Any) -> str:
    return (
        f"one of {', '.join(get_args(expected))}" if get_origin(expected) is Literal else _WORDS[_json_type(expected)]
    )
