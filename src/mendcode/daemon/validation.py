"""pydantic's findings, in a sentence."""

from pydantic import ValidationError

_WORDING = {"missing": "is required", "extra_forbidden": "is not known"}


def describe(error: ValidationError) -> str:
    """Never repeats the input, which may be huge or secret."""
    problems = []
    for problem in error.errors(include_url=False, include_input=False)[:5]:
        where = ".".join(map(str, problem["loc"]))[:100]
        wording = _WORDING.get(problem["type"])
        problems.append(f"`{where}` {wording}" if wording else f"`{where}`: {problem['msg']}")
    return "; ".join(problems)
