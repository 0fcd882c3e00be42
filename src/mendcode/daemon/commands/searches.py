"""grep, rg, find and fd: which of their options only read, and which files they reach."""

import re
from collections.abc import Sequence

from mendcode.daemon.commands.expansion import Unknown
from mendcode.daemon.commands.options import Parsed, Tree, Use, fixed_text, parse_options, unknown_option

_SHARED = (
    "-ABCem: -f< --after-context: --before-context: --regexp: --max-count: --file< --count --files-with-matches "
    "--files-without-match --fixed-strings --ignore-case --invert-match --line-number --line-regexp --no-filename "
    "--no-messages --null --only-matching --quiet --text --with-filename --word-regexp --line-buffered"
)
GREP = (
    f"{_SHARED} -# -abcEFGhHiIlLnoPqrRsvwxzZ --extended-regexp --perl-regexp --recursive --color --colour --context "
    "--include: --exclude: --exclude-dir: --binary-files:"
)
RIPGREP = (
    f"{_SHARED} -0abcFHiIlnNopPqsSuUvwx -gjMrtT: --context: --color: --glob: --type: --type-not: --replace: --sort: "
    "--max-columns: --max-depth: --max-filesize: --files --hidden --no-ignore --no-ignore-vcs --heading --no-heading "
    "--no-line-number --smart-case --case-sensitive --multiline --multiline-dotall --pcre2 --column --count-matches "
    "--json --stats --trim --vimgrep --type-list --pretty --no-config"
)
_FD = "-0aFgHiIpsu -deEt: --hidden --no-ignore --glob --full-path --extension: --type: --max-depth: --exclude:"
_FIND_TESTS = re.compile(
    r"-(?:i?(?:name|path|wholename|regex|lname)|x?type|(?:max|min)depth|size|[acm](?:time|min)|newermt|perm|user|group"
    r"|links|regextype|printf)"
)
_FIND_FLAGS = re.compile(
    r"[()!]|-(?:not|a|and|o|or|print0?|ls|prune|quit|empty|depth|xdev|true|false|readable|writable|executable)"
)
# An optional group, a lookaround, or an escape that spells a character.
_HIDES_WORDS = re.compile(r"\)[\\+]*[*?{]|\([?*]|\\(?![bBsSwWdD])\w")
_NO_WORD = re.compile(r"\\[^|{\n]|\[\^?[\w .,/'\"=-]+\]|\{[\d, \\]*\}")
# rg searches a hidden file that belongs to a type which it was asked for.
_SOURCE_TYPES = {"py", "python", "js", "ts", "typescript", "rust", "go", "java", "c", "cpp", "md", "css", "html"}


def grep(program: str, arguments: Sequence[str]) -> Use:
    parsed = parse_options(program, GREP, arguments)
    files = _files(parsed)
    if not parsed.has("-r -R --recursive"):
        selects_lines = not files and parsed.only("-v -i -E -F -e -w")
        return Use(reads=[*files, *parsed.files], selects_lines=selects_lines, needles=_needles(parsed))
    filters = [name for name, _ in parsed.options if name in ("--include", "--exclude")]
    # A file that no filter matches is searched unless the first filter is an --include, and a later filter wins.
    includes = parsed.values("--include") if filters[:1] == ["--include"] else []
    excludes = [*(f"{name}/" for name in parsed.values("--exclude-dir"))]
    excludes += [] if "--include" in filters else parsed.values("--exclude")
    tree = Tree(files or ["."], _names(includes), excludes, follows_links=parsed.has("-R"), needles=_needles(parsed))
    prints = tree if parsed.has("-l") and parsed.only("-l -r -i -E -F -w -e --include --exclude-dir") else None
    return Use(reads=[*tree.roots, *parsed.files], tree=tree, prints=prints)


def ripgrep(program: str, arguments: Sequence[str]) -> Use:
    parsed = parse_options(program, RIPGREP, arguments)
    roots = (parsed.operands if parsed.has("--files") else _files(parsed)) or ["."]
    globs = parsed.values("-g --glob")
    wanted = [glob for glob in globs if not glob.startswith("!")]
    unwanted = [] if wanted else [glob[1:] + end for glob in globs for end in ("", "/")]
    has_hidden = bool(wanted) or parsed.has("--hidden -u") or not set(parsed.values("-t --type")) <= _SOURCE_TYPES
    includes = [each for glob in wanted for each in _without_braces(glob.removeprefix("**/"))]
    tree = Tree(roots, _names(includes), unwanted, has_hidden, needles=_needles(parsed))
    prints = tree if parsed.has("--files -l") and parsed.only("--files -l -g --glob -t --type -i -F -w -e") else None
    if parsed.has("--files"):
        return Use(reads=parsed.files, looks_at=roots, prints=prints)
    return Use(reads=[*roots, *parsed.files], tree=tree, prints=prints)


def fd(program: str, arguments: Sequence[str]) -> Use:
    parsed = parse_options(program, _FD, arguments)
    return Use(looks_at=[*(_files(parsed) or ["."]), *parsed.files])


def find(program: str, arguments: Sequence[str]) -> Use:
    roots, waiting = list[str](), list(reversed(arguments))
    while waiting and not re.match(r"[-(!]", waiting[-1]):
        roots += parse_options(program, "", [waiting.pop()]).operands
    seen, names, others, runs = list[str](), list[str](), list[str](), list[str]()
    while waiting:
        word = fixed_text(waiting.pop())
        if word == "-exec" and waiting[:2] in ([";", "{}"], ["+", "{}"]) and not {";", "+"} & set(waiting[2:]):
            runs, waiting = [fixed_text(each) for each in reversed(waiting[2:])], []
            if not runs or any("{}" in each for each in runs):
                raise unknown_option(program, word)
        elif word == "-newer" and waiting:
            others.append(fixed_text(waiting.pop()))
        elif _FIND_TESTS.fullmatch(word) and waiting:
            value = fixed_text(waiting.pop())
            if word == "-name" and seen[-1:] not in (["!"], ["-not"]) and not {"-print", "-print0"} & set(seen):
                names.append(value)
        elif not _FIND_FLAGS.fullmatch(word):
            raise unknown_option(program, word)
        seen.append(word)
    tree = Tree(roots or ["."], [] if {"-o", "-or", "("} & set(seen) else _names(names))
    prints = None if {"-printf", "-ls"} & set(seen) and not runs else tree
    return Use(looks_at=[*tree.roots, *others], prints=prints, runs=runs)


def _files(parsed: Parsed) -> list[str]:
    if parsed.has("-e -f --regexp --file") or not parsed.operands:
        return parsed.operands
    fixed_text(parsed.operands[0])
    return parsed.operands[1:]


def _needles(parsed: Parsed) -> list[str]:
    """A word from each stretch between two bars. Any match goes through one whole stretch, so it holds that word."""
    patterns = parsed.values("-e --regexp") or parsed.operands[:1]
    if parsed.has("-v --invert-match -f --file --files") or any(isinstance(each, Unknown) for each in patterns):
        return []
    if _HIDES_WORDS.search(text := "|".join(patterns)) or "[" in (text := _NO_WORD.sub(".", text)):
        return []
    # The last letter is left out, since a quantifier may make it optional.
    words = [max(re.findall(r"(\w+)\w", each, re.ASCII), key=len, default="") for each in re.split(r"[|\n]", text)]
    return [word.lower() for word in words] if all(words) else []


def _names(patterns: Sequence[str]) -> Sequence[str]:
    """No filter at all, if one of them might match more than it seems to."""
    return () if any(re.search(r"[/\\\[{]", pattern) for pattern in patterns) else patterns


def _without_braces(glob: str) -> list[str]:
    braces = re.fullmatch(r"([^{}]*)\{([^{}]*)\}", glob)
    return [braces[1] + choice for choice in braces[2].split(",")] if braces else [glob]
