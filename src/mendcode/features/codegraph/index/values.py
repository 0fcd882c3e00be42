"""What an expression may stand for."""

from collections.abc import Iterable
from typing import Any, Final

from mendcode.features.codegraph.index.modules import Module
from mendcode.features.codegraph.reading import facts as f

# A value is every thing that an expression may be; an empty one means that the name does not exist. A thing is a kind,
# a file and a key. The kinds are the operations of the same names, and these:
UNKNOWN: Final = -1
YIELDER: Final = -2  # a collection's method, with the value that it returns in place of a key
PACKAGE: Final = -3  # outside the project, so all that is in it is too
Thing = tuple[int, int, Any]
Value = tuple[Thing, ...]

ANYTHING: Final[Value] = ((UNKNOWN, 0, ""),)
ANYTHING_FOREIGN: Final[Value] = ((f.FOREIGN, 0, ""),)
IN_A_PACKAGE: Final[Value] = ((PACKAGE, 0, ""),)
MAX_THINGS = 8


def union(values: Iterable[Value]) -> Value:
    things = tuple(dict.fromkeys(thing for value in values for thing in value))
    return things if len(things) <= MAX_THINGS else ANYTHING


def without_variables(value: Value) -> Value:
    """Those that it was found through."""
    return value if len(value) == 1 else tuple(thing for thing in value if thing[0] != f.VARIABLE)


def module_value(module: Module) -> Value:
    return ((f.MODULE, module.file, module.folder),)
