"""The parts of sed, awk and jq that cannot write, run a program or read more than their input."""

import re
from collections.abc import Sequence

from mendcode.daemon.commands.options import Objection, Use, brief, fixed_text, parse_options

SED = "-nErsuz -e: --quiet --silent --regexp-extended --expression:"
JQ = "-acCejMnrRsS --raw-output --compact-output --slurp --sort-keys --null-input --raw-input --exit-status --tab"
_MAX_SCRIPT = 2000


def _sed_pattern(end: str) -> str:
    """Versions disagree on a delimiter or an escape inside brackets, so neither may be there."""
    return rf"(?:[^{end}\\\n\[]|\\[^\nc]|\[\^?+\]?+(?:\[:[a-z]+:\]|\\[tnr]|[^{end}\]\\\n\[])*+\])*+[{end}]"


_ADDRESS = rf"(?:\d+(?:~\d+)?|\+\d+|\$|/{_sed_pattern('/')}I?)"
_SUBSTITUTION = "|".join(rf"s[{end}]{_sed_pattern(end)}(?:[^{end}\\\n]|\\.)*+[{end}][gpiI\d]*" for end in "/|#,@")
_SED_SCRIPT = re.compile(
    rf"(?:[\s;}}]*+(?:{_ADDRESS}(?: *, *{_ADDRESS})?)? *+!? *+"
    rf"(?:\{{|(?:[pPdDnNgGhHxlqQ=]|{_SUBSTITUTION}) *(?=[;\n}}]|\Z)))*+[\s;}}]*"
)
# Only print can redirect, and only getline can read a pipe. Strings are searched too, so no quoting can hide one.
_AWK_EFFECTS = re.compile(r"system|getline|extension|ENVIRON|ARG[VC]|SYMTAB|@|\\\n|print.*(?:>(?!=)|\|)", re.DOTALL)
_JQ_EFFECTS = re.compile(r"(?<![.\w])env\b|\b(?:ENV|import|include|modulemeta)\b")


def sed(program: str, arguments: Sequence[str]) -> Use:
    parsed = parse_options(program, SED, arguments)
    # Where options must come first, the first operand is the script even if a later -e gives one.
    if parsed.has("-e --expression") and not arguments[0].startswith("-"):
        raise Objection("`sed` has its script after a file")
    scripts = parsed.values("-e --expression") or [_script(program, parsed.operands)]
    for script in scripts:
        if len(script) > _MAX_SCRIPT or not _SED_SCRIPT.fullmatch(script):
            raise Objection(f"the sed script `{brief(script)}` may do more than print")
    return Use(reads=[*parsed.operands, *parsed.files])


def awk(program: str, arguments: Sequence[str]) -> Use:
    parsed = parse_options(program, "-Fv:", arguments, stops_at_operand=True)
    script = _script(program, parsed.operands)
    if len(script) > _MAX_SCRIPT or _AWK_EFFECTS.search(script):
        raise Objection(f"the awk program `{brief(script)}` may do more than print")
    if any(re.match(r"-.|ARG[VC]", each) for each in (*parsed.operands, *parsed.values("-v"))):
        raise Objection(f"`{program}` has arguments that are not known to be read-only")
    return Use(reads=parsed.operands)


def jq(program: str, arguments: Sequence[str]) -> Use:
    rest, waiting = list[str](), list(reversed(arguments))
    while waiting:
        if (argument := waiting.pop()) in ("--arg", "--argjson") and len(waiting) > 1 and "--" not in rest:
            fixed_text(waiting.pop()), fixed_text(waiting.pop())
        else:
            rest.append(argument)
    operands = parse_options(program, JQ, rest).operands or ["."]
    if _JQ_EFFECTS.search(_script(program, operands)):
        raise Objection("the jq filter can read variables or other files")
    return Use(reads=operands)


def _script(program: str, operands: list[str]) -> str:
    if not operands:
        raise Objection(f"`{program}` has no script")
    return fixed_text(operands.pop(0))
