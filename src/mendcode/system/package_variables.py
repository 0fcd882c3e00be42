"""The variables that a package's MCP servers may read. A key reaches one only under a name that was made for it."""

PACKAGE_VARIABLE = "MENDCODE_PACKAGE_DIR"
_FOR_ALL = (PACKAGE_VARIABLE, "CLAUDE_PROJECT_DIR", "workspaceFolder", "HOME", "PATH", "TMPDIR", "USER")


def variable_prefix(package: str) -> str:
    """No name has two separators in a row, so one package's prefix never starts another's."""
    return f"PACKAGE_{package.upper().replace('-', '_')}__"


def is_for_package(variable: str, package: str) -> bool:
    return variable in _FOR_ALL or variable.startswith(variable_prefix(package))
