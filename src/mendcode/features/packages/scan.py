"""What a package's code seems to use, from its text alone. Code can hide all of this, so it is only advice."""

import re

from mendcode.features.packages import survey
from mendcode.features.packages.contents import Contents
from mendcode.features.packages.contract import Capabilities
from mendcode.features.packages.manifest import Manifest

_MAX_FILE_BYTES, _MAX_BYTES = 256 << 10, 2 << 20
_CODE = re.compile(r"(?i).*\.(py|pyw|[cm]?[jt]s|sh|bash|zsh|fish|ps1|bat|cmd|rb|pl|php|lua)")
_COMPILED = re.compile(r"(?i).*\.(pyc|pyd|so|dll|dylib|exe|wasm|node|jar|zip|whl)")
_SIGNS = {
    "network": r"\b(?:httpx|requests|urllib3?|aiohttp|socket|smtplib|ftplib|websockets?|curl|wget|ssh|scp|npx|uvx)\b"
    r"|\.http\b|\bhttp\.client|\bfetch\(|\bhttps?://",
    "processes": r"\b(?:subprocess\w*|multiprocessing|child_process|pty|popen|hand_over|run_process|open_process)\b"
    r"|\bos\.(?:system|exec\w+|spawn\w+|fork)\b|\.spawn\(|\bawait check\(",
    "files": r"\b(?:open|rmtree|unlink|mkdir|rename|replace_file|read_limited|(?:read|write)_(?:text|bytes))\("
    r"|\b(?:shutil|readFile\w*|writeFile\w*)\b|\brm -",
    "environment": r"\b(?:environ|getenv|process\.env)\b|\.environment\b|\.variables\(",
    "hidden code": r"(?<![.\w])(?:eval|exec|__import__)\(|\b(?:importlib|ctypes|marshal|pickle|b64decode)\b",
}
_NAMED = re.compile(
    r"""(?:environ(?:ment)?(?:\.get)?[\[(]|getenv\(|process\.env[.\[])\s{0,9}["']?([A-Z_][A-Z0-9_]{1,60})\b"""
)
_IN_SHELL = re.compile(r"\$\{?([A-Z][A-Z0-9_]{2,60})\b")
_TOOL = re.compile(r"""\bTool\(\s{0,80}(?:name\s?=\s?)?["'](\w{1,64})["']""")
_HOOK = re.compile(r"\bhooks\.([A-Z_]{4,30})\b")
_GIVEN = {"MENDCODE_PACKAGE_DIR", "MENDCODE_PROJECT_DIR", "CLAUDE_PROJECT_DIR"}


def capabilities(manifest: Manifest, contents: Contents) -> Capabilities:
    found: dict[str, list[str]] = {kind: [] for kind in ("tools", "hooks", *_SIGNS)}
    variables, unscanned, room = survey.server_variables(contents), list[str](), _MAX_BYTES
    texts = {"hooks.json": survey.hooks(contents), "mcp.json": survey.servers(contents)}
    scanned = {path: "\n".join(line for _, line in lines) for path, lines in texts.items() if lines}
    found["hooks"] += (event for event, _ in texts["hooks.json"])
    found["processes"] += (
        path for path, lines in texts.items() if any(not line.startswith("http") for _, line in lines)
    )
    for path, file in sorted(contents.items()):
        is_code = _CODE.fullmatch(path) or file.data.startswith(b"#!")
        is_binary = _COMPILED.fullmatch(path) or file.data.startswith((b"\x7fELF", b"\xcf\xfa\xed\xfe"))
        if is_binary or (is_code and len(file.data) > min(_MAX_FILE_BYTES, room)):
            unscanned.append(path)
        elif is_code:
            scanned[path], room = file.data.decode(errors="replace"), room - len(file.data)
    for path, text in scanned.items():
        for kind, sign in _SIGNS.items():
            if match := re.search(sign, text):
                found[kind].append(path if path in texts else f"{path}:{text.count(chr(10), 0, match.start()) + 1}")
        found["tools"] += _TOOL.findall(text)
        found["hooks"] += map(str.lower, _HOOK.findall(text))
        is_shell = not re.search(r"(?i)\.(py|[cm]?[jt]s)$", path)
        variables.update(_NAMED.findall(text), _IN_SHELL.findall(text) if is_shell else ())
    found["environment"] = sorted(variables - _GIVEN) or found["environment"]
    declared = [*dict.fromkeys([*manifest.uses, *["environment"] * bool(manifest.environment)])]
    found = {kind: [*dict.fromkeys(places)] for kind, places in found.items() if places}
    undeclared = [kind for kind in _SIGNS if kind in found and kind not in declared]
    return Capabilities(declared=declared, found=found, undeclared=undeclared, unscanned=unscanned)
