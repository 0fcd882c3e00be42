"""What is known of a file once it has been read. All of it is plain data, since it is stored and sent."""

from typing import Any, Final, NamedTuple

# An expression says how to find a value, as far as its own file can tell. None means that nothing is known.
Expression = tuple[Any, ...] | None

FUNCTION: Final = 0  # key: defined in this file, as are the next three
CLASS: Final = 1  # key
INTERFACE: Final = 2  # key: only a type, so a value of the same name comes first
OBJECT: Final = 3  # key
VARIABLE: Final = 4  # key, expression
TOP: Final = 5  # name: at the top of this file, or else wherever the language looks next
MODULE: Final = 6  # specifier; an empty one is this file
SPACE: Final = 7  # key: a namespace that many files add to
MEMBER: Final = 8  # expression, name
RESULT: Final = 9  # expression: of calling it
INSTANCE: Final = 10  # expression
SUPER: Final = 11  # expression
MANY: Final = 12  # expression: a collection of these
ELEMENT: Final = 13  # expression
EITHER: Final = 14  # expressions: any of them
FIRST: Final = 15  # expressions: the first that exists
FOREIGN: Final = 16  # a value of a type that the project does not define
NOTHING: Final = 17  # null, which says nothing about a variable's other values
EXTENSION: Final = 18  # pairs of an owner and an expression: members given to a type from outside its definition
OUTSIDE: Final = 19  # a namespace that is not the project's
INNER_TYPE: Final = 20  # expression, name: a member, if it is a type. Only inside FIRST
POINTEE: Final = 21  # expression: what a smart pointer or an iterator holds. A plain pointer is its target already
UNLESS_OWN: Final = 22  # type, expression: what a well-known generic means, unless the project defines that type
COUNTED: Final = 23  # expression, number of arguments. Only around a whole callee
COUNTS: Final = 24  # pairs of the fewest and the most arguments, one for each overload

# An outline maps `entry(owner, name)` to an expression. The owner is a symbol's key, or "" for the file.
EXPORTS: Final = "<exports>"  # an owner
WHOLE: Final = "="  # the name of what is exported in place of a module's members
RETURNS: Final = "()"
BASES: Final = "<"  # this and the next are an EITHER that is never shortened
WILDCARDS: Final = "*"
INCLUDES: Final = "#"
ARGUMENTS: Final = "(#)"
CONSTRUCTOR: Final = "<new>"  # in place of a name that would hide the class's own
ANYWHERE: Final = "+"  # the owner of what may be called on any value
CLASS_SIDE: Final = ".self"  # ends the key that owns a class's own methods
INTERNAL: Final = "!"  # starts the published form of an entry that only its includers see
SPACES: Final = "{"  # starts the entry by which a file says that a namespace exists

CALLS: Final = "calls"
IMPORTS: Final = "imports"
INHERITS: Final = "inherits"

Site = tuple[int, str]  # a line, and the key of the symbol that it is in


def entry(owner: str, name: str) -> str:
    return f"{owner} {name}"


def space_entry(family: str, key: str) -> str:
    return f"{SPACES}{family} {key}"


def extension_entry(owner: str, name: str) -> str:
    """Filed under the owner's last name, since only other files can tell which type that is."""
    return f"+{owner.rpartition('.')[2].partition('#')[0]} {name}"


class Symbol(NamedTuple):
    key: str  # unique in its file, but for overloads, and the same when lines move
    name: str
    qualified: str
    kind: str
    line: int  # of its name
    first: int
    last: int
    signature: str
    parameters: str  # one a line
    reach: int


LOCAL: Final = 0
PRIVATE: Final = 1
PUBLIC: Final = 2


class Facts(NamedTuple):
    symbols: list[Symbol]
    outline: dict[str, Expression]  # all that other files can depend on
    published: list[str]  # the entries that are found without knowing the file
    references: dict[tuple[str, Expression], list[Site]]  # by relation and target
    words: list[str]  # of each symbol's text


class Packed(NamedTuple):
    """Facts as they are stored."""

    outline: bytes
    references: bytes
    rows: bytes  # of symbols, words and published entries
