"""The pattern that "always allow" saves for a command."""

import re

_CHECKER = (
    r"(?:pytest|unittest|mypy|pyright|ruff|black|isort|flake8|pylint|tsc|eslint|prettier|biome|jest|vitest|mocha"
    r"|rspec|rubocop|phpunit|ctest|gofmt|golangci-lint|shellcheck)"
)
_PYTHON = r"(?:[\w./-]*/)?python[\d.]*"
_NAME = r"\w[\w:.-]*"
# Starts that fix what runs. A command with any other start is offered only as it is written.
_STARTS = re.compile(
    rf"""(?:
      (?:(?:uv|poetry|pipenv|pdm|hatch)\ run\ )?(?:{_PYTHON}\ -m\ |[\w./-]*/)?{_CHECKER}
    | (?:npx|bunx|yarn|pnpm|pnpm\ exec|bundle\ exec)\ {_CHECKER}
    | (?:npm|pnpm|yarn)\ (?:test|build|lint|typecheck|ci|ls|run\ {_NAME})
    | cargo\ (?:build|test|check|clippy|fmt|doc|bench|nextest|tree|run)
    | go\ (?:build|test|vet|fmt|list|mod\ tidy)
    | (?:make|just|rake)\ {_NAME}
    | (?:mvn|gradle|\./gradlew|\./mvnw|dotnet|swift|mix|deno|bun|zig)\ (?:test|build|check|compile|verify|lint)
    | git\ (?:add|commit|status|diff|log|show|blame|switch|checkout|stash|branch|tag|merge|mv|ls-files|rev-parse)
    | gh\ (?:pr|issue|run)\ (?:view|list|diff|checks|status)
    | docker\ (?:ps|images|logs)
    | (?:(?:uv\ run\ )?{_PYTHON}|node|bash|sh)\ \w[\w/-]*\.(?:py|[cm]?js|sh)
    | (?:\./)?(?:scripts?/)[\w.-]+ | \./[\w/-]+\.sh
    | mkdir|touch|cp|mv|tee|ls|cat|head|tail|wc|grep|echo|pwd|diff|stat|du|which
    )(?=\ |\Z)""",
    re.VERBOSE | re.ASCII,
)


def wildcard_pattern(text: str) -> str | None:
    start = _STARTS.match(text)
    return f"{start[0]} *" if start else None


def exact_pattern(text: str) -> str | None:
    """A rule has no way to write a plain asterisk or a line break."""
    return text if text and len(text) <= 300 and not re.search(r"[*\n]", text) and text == text.strip() else None
