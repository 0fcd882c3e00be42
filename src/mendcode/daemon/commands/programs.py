"""The programs that only read, with the options under which that holds. `options.py` explains the notation."""

import re
from collections.abc import Callable, Sequence

from mendcode.daemon.commands import git, languages, searches
from mendcode.daemon.commands.expansion import Output, QuotedOutput
from mendcode.daemon.commands.options import (
    Objection,
    Tree,
    Unfamiliar,
    Use,
    brief,
    known_text,
    parse_options,
    unknown_option,
)

_CHECKSUM = "-btz --binary --text --tag"
_HEAD = "-# -qvz -nc: --lines: --bytes: --quiet --silent --verbose"
# Their operands are files whose content they read.
READERS = {
    "cat": "-AbeEnstTuv --number --number-nonblank --show-all --show-ends --show-tabs --squeeze-blank",
    "head": _HEAD,
    "tail": f"{_HEAD} -fF --follow",
    "wc": "-clLmw --bytes --chars --lines --words --max-line-length",
    "nl": "-p -bnsvwi: --body-numbering: --number-format: --number-width:",
    "tac": "-br -s:",
    "rev": "",
    "cut": "-nsz -bcdf: --bytes: --characters: --delimiter: --fields: --complement --output-delimiter:",
    "sort": "-bcCdfghiMnrRsuVz -kt: --key: --field-separator: --numeric-sort --human-numeric-sort --reverse --unique "
    "--version-sort --ignore-case --stable --check",
    "paste": "-sz -d: --serial --delimiters:",
    "comm": "-123z",
    "join": "-i -12aejtv:",
    "column": "-tx -cs:",
    "fold": "-bs -w:",
    "expand": "-i -t:",
    "cmp": "-bls -in: --silent --quiet",
    "od": "-abcdovx -AjNt: -w?",
    "hexdump": "-bcCdovx -ns:",
    "strings": "-a -nt:",
    "base64": "-d -w: --decode",
    "file": "-bhiL --brief --mime --mime-type --mime-encoding",
    "cksum": "",
    "shasum": "-bt -a:",
    **dict.fromkeys(("md5sum", "sha1sum", "sha256sum", "sha512sum"), _CHECKSUM),
}
# Their operands are paths, of which they show only names and sizes.
LISTERS = {
    "ls": "-1aAbBcCdfFgGhiklmnopqQrRsStuUvxX --all --almost-all --color --classify --directory --full-time "
    "--group-directories-first --human-readable --recursive --reverse --sort: --time-style: --ignore:",
    "tree": "-aCdDfFhinpqrstuv -ILP: --dirsfirst --noreport --gitignore --prune --du --charset: --filelimit:",
    "du": "-abchkmsx -d: --max-depth: --summarize --human-readable --apparent-size --total --exclude:",
    "df": "-ahHiklPT --human-readable",
    "stat": "-Lf -c: --format: --printf:",
    "realpath": "-emsq --relative-to<",
    "readlink": "-efmn",
}
# Their operands are text, which must fit the pattern.
PRINTERS = {
    "pwd": ("-LP", ""),
    "basename": ("-a -s:", ".*"),
    "dirname": ("", ".*"),
    "tr": ("-cCdst", ".*"),
    "seq": ("-w -s:", r"[\d.]+"),
    "sleep": ("", r"[\d.]+[smh]?"),
    "date": ("-uR -I? -d: --utc --iso-8601 --date:", r"\+.*"),
    "which": ("-a", r"[\w.+-]+"),
    "type": ("-apPt", r"[\w.+-]+"),
    "uname": ("-amnoprsv", ""),
    "id": ("-gGnru", ""),
    "hostname": ("-s", ""),
    "nproc": ("--all", ""),
    "free": ("-bghkm", ""),
    "exit": ("", r"\d+"),
    **dict.fromkeys(("true", "false", ":", "whoami", "arch", "uptime"), ("", "")),
}
# Not cargo, go, yarn, pnpm, mvn or gradle: a file in the project chooses which program answers for them.
_VERSIONS = {
    **dict.fromkeys(("python", "python3", "uv"), "--version -V"),
    **dict.fromkeys(("node", "npm", "ruby", "perl", "docker"), "--version -v"),
    **dict.fromkeys(("java", "javac"), "--version -version"),
    **dict.fromkeys(("pip", "pip3", "gcc", "g++", "cc", "clang", "make", "cmake", "bash", "curl", "git"), "--version"),
    **dict.fromkeys(("rg", "jq", "grep", "sed", "psql", "sqlite3"), "--version"),
}
BUILTINS = {"cd", "echo", "printf", "test", "[", "[[", "pwd", "type", "command", "set", "exit", "true", "false", ":"}
# No option makes these write or run anything.
HARMLESS = {"cat", "head", "tail", "wc", "grep", "egrep", "fgrep", "ls", "stat", "du", "echo", "nl", "cut"}
# Arguments that these programs read in their own way.
_MISREAD = {
    "tree": re.compile(r"-\w*(?:[IP].|L\d*\D)"),  # a cluster goes on after an option that takes a value
    "xxd": re.compile(r"-.\D"),  # -cols is one option
    "strings": re.compile("@"),  # a file of further arguments
    "rg": re.compile(r"-\w+="),  # the equals sign is dropped
    **dict.fromkeys(("grep", "egrep", "fgrep"), re.compile(r"--context$")),  # only some take the next word
}
_DIFF = (
    "-abBdiNpqrstTuwyc -UCWx: --brief --recursive --unified --color --side-by-side --new-file --exclude: "
    "--ignore-all-space --ignore-space-change --ignore-blank-lines --strip-trailing-cr --suppress-common-lines"
)
_FILE_TESTS = {f"-{letter}" for letter in "defhLrswx"}
_COMPARISONS = {"=", "==", "!=", "-eq", "-ne", "-lt", "-le", "-gt", "-ge"}


def use_of(program: str, arguments: Sequence[str]) -> Use:
    """Raises an `Objection` unless the command only reads."""
    if len(arguments) == 1 and arguments[0] in _VERSIONS.get(program, "").split():
        return Use()
    if program in _MISREAD and (odd := next(filter(_MISREAD[program].match, arguments), None)):
        raise unknown_option(program, odd)
    if program in _SPECIAL:
        return _SPECIAL[program](program, arguments)
    if program in READERS:
        parsed = parse_options(program, READERS[program], arguments)
        selects_lines = program in ("head", "tail", "sort") and not parsed.operands and parsed.only("-# -n -r -u")
        return Use(reads=[*parsed.operands, *parsed.files], selects_lines=selects_lines)
    if program in LISTERS:
        parsed = parse_options(program, LISTERS[program], arguments)
        return Use(looks_at=[*(parsed.operands or ["."]), *parsed.files])
    if program in PRINTERS:
        table, pattern = PRINTERS[program]
        for operand in parse_options(program, table, arguments).operands:
            if not re.fullmatch(pattern, operand, re.DOTALL):
                raise unknown_option(program, operand)
        return Use()
    if program in ("env", "printenv"):
        raise Objection(f"`{program}` can show variables that hold secrets")
    subcommand = [each for each in arguments[:1] if each.isalpha()]
    raise Unfamiliar(f"`{brief(' '.join([program, *subcommand]))}` is not known to be read-only")


def is_known(program: str) -> bool:
    return any(program in table for table in (READERS, LISTERS, PRINTERS, _SPECIAL))


def _echo(_program: str, arguments: Sequence[str]) -> Use:
    for argument in arguments:
        if not isinstance(argument, Output):
            known_text(argument)
    return Use()


def _printf(program: str, arguments: Sequence[str]) -> Use:
    arguments = arguments[1:] if arguments and arguments[0] == "--" else arguments
    layout = known_text(arguments[0]) if arguments else ""
    # Both -v and %n assign to a variable, whose subscript bash would evaluate.
    if layout.startswith("-v") or "%" in re.sub(r"%%|%[-+ #\d.]*[sdifxXoceqb]", "", layout):
        raise unknown_option(program, layout)
    return _echo(program, arguments[1:])


def _test(program: str, arguments: Sequence[str]) -> Use:
    words = list(arguments if program == "test" else arguments[:-1])
    words = words[1:] if words[:1] == ["!"] else words
    for word in words:
        if not isinstance(word, QuotedOutput) or program == "[[" or not word.startswith('"'):
            known_text(word)
    if len(words) == 2 and words[0] in _FILE_TESTS:
        return Use(looks_at=[known_text(words[1])])
    # In double brackets, the operands of -eq are arithmetic, which can run commands.
    is_comparison = len(words) == 3 and words[1] in _COMPARISONS and not (program == "[[" and words[1][0] == "-")
    if is_comparison or (len(words) == 2 and words[0] in ("-n", "-z")):
        return Use()
    raise unknown_option(program, " ".join(words))


def _command(program: str, arguments: Sequence[str]) -> Use:
    if not arguments or arguments[0] not in ("-v", "-V"):
        raise unknown_option(program, " ".join(arguments))
    return use_of("which", arguments[1:])


def _set(program: str, arguments: Sequence[str]) -> Use:
    if not re.fullmatch(r"(?:[-+][eux]*o (?:pipefail|errexit|nounset) |[-+][eux]+ )+", " ".join([*arguments, ""])):
        raise unknown_option(program, " ".join(arguments))
    return Use()


def _ps(program: str, arguments: Sequence[str]) -> Use:
    """Not BSD's `e`, which shows each process's environment."""
    if not re.fullmatch(r"|-?[auxw]+|-[Aef]+|-p [\d,]+", " ".join(arguments)):
        raise unknown_option(program, " ".join(arguments))
    return Use()


def _diff(program: str, arguments: Sequence[str]) -> Use:
    parsed = parse_options(program, _DIFF, arguments)
    return Use(reads=[*parsed.operands, *parsed.files], tree=Tree(parsed.operands, follows_links=True))


def _one_file(program: str, arguments: Sequence[str]) -> Use:
    table = "-cdiu -fsw: --count --repeated --unique" if program == "uniq" else "-pu -cgls:"
    operands = parse_options(program, table, arguments, stops_at_operand=True).operands
    if len(operands) > 1:
        raise Objection(f"`{program}` writes to a second file argument")
    return Use(reads=operands)


_SPECIAL: dict[str, Callable[[str, Sequence[str]], Use]] = {
    "echo": _echo,
    "printf": _printf,
    "command": _command,
    "set": _set,
    "ps": _ps,
    "diff": _diff,
    "git": git.use_of,
    "rg": searches.ripgrep,
    "find": searches.find,
    "fd": searches.fd,
    "sed": languages.sed,
    "jq": languages.jq,
    **dict.fromkeys(("test", "[", "[["), _test),
    **dict.fromkeys(("uniq", "xxd"), _one_file),
    **dict.fromkeys(("grep", "egrep", "fgrep"), searches.grep),
    **dict.fromkeys(("awk", "gawk", "mawk"), languages.awk),
}
