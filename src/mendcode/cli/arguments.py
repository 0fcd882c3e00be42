"""From a command line to a command and its options. Only that command's parser is built."""

import argparse
from collections.abc import Sequence
from typing import Any, NoReturn

from mendcode import __version__
from mendcode.cli.help import COMMON_OPTIONS, overview
from mendcode.loader.catalog import Catalog
from mendcode.system.errors import UsageError, UserError, suggestion

_TAKE_VALUES = {name for names, spec in COMMON_OPTIONS.items() if "metavar" in spec for name in names.split()}
_LITERAL = "\0"  # marks what follows `--`; no real argument can hold it

_OTHER_SPELLINGS = {"-once": "--once", "-prev": "--prev"}
_KNOWN_ELSEWHERE = {
    **dict.fromkeys(["-p", "--print"], " `mendcode run PROMPT` prints one answer."),
    **dict.fromkeys(["-r", "--resume"], " Use --continue or --session ID; in the terminal, /sessions lists them."),
}


class Answered(Exception):
    """The command line asked for help or the version, which is the message."""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message.replace(_LITERAL, '')}. See `{self.prog} --help`.")


def parse(catalog: Catalog, argv: Sequence[str], *, is_piped: bool) -> tuple[str, argparse.Namespace]:
    cut = argv.index("--") if "--" in argv else len(argv)
    rest = [*(_OTHER_SPELLINGS.get(word, word) for word in argv[:cut]), *(_LITERAL + word for word in argv[cut + 1 :])]
    if rest[:1] == ["help"]:
        rest[0] = "--help"
    if "--version" in rest:
        raise Answered(f"mendcode {__version__}")
    wants_help = "--help" in rest or "-h" in rest
    words = _take_command(catalog, rest, wants_help)
    if not words:
        words = _implied(catalog, rest, is_piped)
    parser = _build(words, catalog.commands[words])
    if wants_help:
        raise Answered(parser.format_help().rstrip())
    options, unknown = parser.parse_known_intermixed_args(rest)
    if unknown:
        known = [name for names in COMMON_OPTIONS for name in names.split()]
        known += [argument["name"] for argument in catalog.commands[words].get("arguments", ())]
        word = unknown[0].removeprefix(_LITERAL)
        hint = _KNOWN_ELSEWHERE.get(word) or suggestion(word, known)
        takes_words = any(each.get("nargs") == "*" for each in catalog.commands[words].get("arguments", ()))
        if takes_words and word.startswith("-") and word not in _KNOWN_ELSEWHERE:
            hint += " Words after `--` are passed on as they are."
        raise UsageError(f"{words or 'the terminal'} takes no {word!r}.{hint} See `{parser.prog} --help`.")
    _refuse_flag_inside_prompt(rest, len(getattr(options, "prompt", ())))
    for name, value in vars(options).items():
        if isinstance(value, str):
            setattr(options, name, value.removeprefix(_LITERAL))
        elif isinstance(value, list):
            setattr(options, name, [each.removeprefix(_LITERAL) for each in value])
    if options.dangerous and (options.permission_mode or "full").lower() != "full":
        parser.error(f"--dangerous contradicts --permission-mode {options.permission_mode}")
    if options.resume and options.session:
        parser.error("give either --continue or --session")
    return words, options


def peek(catalog: Catalog, argv: Sequence[str]) -> tuple[str, argparse.Namespace] | None:
    """The first word and the common options, which say where extensions are, if the command could be one's."""
    given = [*argv[: argv.index("--") if "--" in argv else None]]
    words = [given[at] for at in _positions(given)]
    named = (catalog.commands.get(" ".join(words[:count])) for count in (1, 2, 3))
    if not words or " " in words[0] or any(command and not command["feature"] for command in named):
        return None
    return words[0], _build("", {"help": "", "formats": None}).parse_known_args(given)[0]


def _refuse_flag_inside_prompt(argv: list[str], prompt_words: int) -> None:
    """`run explain the -d flag` must not switch every check off."""
    if prompt_words > 1 and (places := _positions(argv)[-prompt_words:]):
        for flag in {"-d", "--dangerous"} & set(argv[places[0] : places[-1]]):
            raise UsageError(f"{flag} stands in the middle of the prompt. Put the prompt in quotes.")


def _positions(argv: list[str]) -> list[int]:
    """Where the arguments are that are neither options nor their values."""
    takes_value = _TAKE_VALUES | {"--file", "--request-id", "--command"}
    return [
        index
        for index, word in enumerate(argv)
        if not word.startswith("-") and (index == 0 or argv[index - 1] not in takes_value)
    ]


def _take_command(catalog: Catalog, argv: list[str], wants_help: bool) -> str:
    """Remove the command's words from `argv` and return them; nothing when it names no command."""
    group = ""
    while True:
        following = sorted({w[len(group) :].split()[0] for w in catalog.commands if w and w.startswith(group)})
        at = next(iter(_positions(argv)), None)
        if at is not None and argv[at] in following:
            words = group + argv.pop(at)
            if words in catalog.commands:
                return words
            group = words + " "
        elif wants_help:
            raise Answered(overview(catalog, group))
        elif (
            group and (at is None or _is_a_value(catalog, group, argv, at)) and (default := _default_of(catalog, group))
        ):
            return default
        elif group:
            hint = "" if at is None else suggestion(argv[at], following)
            raise UsageError(f"`mendcode {group.strip()}` needs one of: {', '.join(following)}.{hint}")
        else:
            return ""


def _is_a_value(catalog: Catalog, group: str, argv: list[str], at: int) -> bool:
    """Of an option that the group's default command takes, as in `share --last 2`."""
    own = catalog.commands[_default_of(catalog, group)].get("arguments", ())
    return at > 0 and any(each["name"] == argv[at - 1] and "metavar" in each for each in own)


def _default_of(catalog: Catalog, group: str) -> str:
    return next((w for w, spec in catalog.commands.items() if w.startswith(group) and spec.get("default")), "")


def _implied(catalog: Catalog, argv: list[str], is_piped: bool) -> str:
    if "--once" in argv:
        argv.remove("--once")
        return "run"
    first = next((argv[at] for at in _positions(argv)), "")
    if first and " " not in first:
        import difflib

        # A mistyped command must not reach a model as a prompt.
        commands = {words.split()[0] for words in catalog.commands if words}
        jumbled = [command for command in commands if sorted(command) == sorted(first.lower())]
        if close := jumbled or difflib.get_close_matches(first, commands, 1, 0.8):
            raise UsageError(f"There is no command {first!r}. Did you mean {close[0]}? For a prompt, use `run`.")
    return "run" if is_piped else ""


def _build(words: str, command: dict[str, Any]) -> _Parser:
    parser = _Parser(
        prog=f"mendcode {words}".strip(),
        description=command["help"] + ".",
        epilog="`mendcode --help` lists the options that every command takes.",
        add_help=False,
        allow_abbrev=False,
        conflict_handler="resolve",
    )
    for argument in command.get("arguments", ()):
        spec: dict[str, Any] = {
            key: _count if key == "type" else value for key, value in argument.items() if key not in ("name", "short")
        }
        try:
            parser.add_argument(*argument.get("short", "").split(), argument["name"], **spec)
        except (TypeError, ValueError, argparse.ArgumentError) as error:
            raise UserError(
                f"The manifest of {command['feature']} is wrong about {argument['name']}: {error}."
            ) from None
    formats = command.get("formats", ["text", "json"])
    for names, common in COMMON_OPTIONS.items():
        spec = common if names.split()[0] in command.get("options", ()) else common | {"help": argparse.SUPPRESS}
        if names == "--format" and formats:
            spec = common | {"choices": formats, "default": formats[0], "help": " or ".join(formats), "type": str.lower}
        elif names == "--process":
            spec |= {"choices": ["daemon", "auto", "solo"]}
        parser.add_argument(*names.split(), **spec)
    return parser


def _count(text: str) -> int:
    if not (text.isascii() and text.isdigit()) or len(text) > 9:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 0 to 999999999")
    return int(text)
