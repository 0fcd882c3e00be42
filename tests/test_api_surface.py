"""Extensions and views are written against these names. UPDATE_SNAPSHOTS=1 accepts a change; only add."""

import ast
import os
import re
from pathlib import Path

import grimp

import mendcode
from mendcode.api.ui.slots import SLOTS
from mendcode.loader import shapes

ROOT = Path(mendcode.__file__).parent
SNAPSHOT = Path(__file__).with_name("api_surface.txt")
BESIDE_API = ("protocol/events.py", "protocol/methods.py", "system/errors.py", "views/__init__.py")
# These only implement what their neighbours offer, so nothing of them is promised.
INTERNAL = {
    "api.daemon.outside": "aside briefing calls compaction delivery exchange gating link recorder retelling "
    "starting turns",
    "api.ui.markdown": "arriving blocks cache diagrams fences inline nodes parser rtl tables",
    "api.ui": "board_rows",
    "api.client": "board_panes glimpse",
}
INTERNAL_MODULES = {f"{package}.{name}" for package, names in INTERNAL.items() for name in names.split()}


def declarations(body, owner):
    for node in body:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and is_public(node.name):
            marks = [*(f"@{ast.unparse(each)}" for each in node.decorator_list)]
            marks += ["async"] * isinstance(node, ast.AsyncFunctionDef)
            returns = ast.unparse(node.returns) if node.returns else "None"
            yield " ".join([f"{owner}.{node.name}({ast.unparse(node.args)}) -> {returns}", *marks])
        elif isinstance(node, ast.ClassDef) and is_public(node.name):
            yield f"{owner}.{node.name}({', '.join(map(ast.unparse, [*node.bases, *node.keywords]))})"
            yield from declarations(node.body, f"  {node.name}")
        elif isinstance(node, ast.AnnAssign) and is_public(name := ast.unparse(node.target)):
            default = f" = {ast.unparse(node.value)}" if node.value and owner.startswith(" ") else ""
            yield f"{owner}.{name}: {ast.unparse(node.annotation)}{default}"
        elif isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "__all__":
            yield from (f"{owner}.{name}" for name in ast.literal_eval(node.value))
        elif isinstance(node, ast.Assign):
            names = (each.id for target in node.targets for each in ast.walk(target) if isinstance(each, ast.Name))
            yield from (f"{owner}.{name}" for name in names if is_public(name) and len(name) > 1)


def is_public(name):
    return name == "__init__" or not name.startswith("_")


def manifest_keys(shape, where, within=()):
    for each in shape if isinstance(shape, tuple | list) else [shape]:
        if isinstance(each, list):
            yield from manifest_keys(each, where, within)
        elif isinstance(each, dict) and not any(each is outer for outer in within):
            for key, inner in each.items():
                yield (path := f"{where}.{'*' if isinstance(key, re.Pattern) else key}")
                yield from manifest_keys(inner, path.rstrip("!"), (*within, each))


def test_the_public_api_is_as_promised():
    lines = [f"slot {name}: {kind.__name__}" for name, kind in SLOTS.items()]
    lines += sorted(manifest_keys(shapes.MANIFEST, "manifest"))
    for path in [*sorted((ROOT / "api").rglob("*.py")), *(ROOT / name for name in BESIDE_API)]:
        module = ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
        if module not in INTERNAL_MODULES:
            lines += declarations(ast.parse(path.read_bytes()).body, module)
    if os.environ.get("UPDATE_SNAPSHOTS"):
        SNAPSHOT.write_text("\n".join([*lines, ""]), "utf-8")
    assert lines == SNAPSHOT.read_text("utf-8").splitlines()


def test_built_ins_use_nothing_that_is_not_promised():
    graph = grimp.build_graph("mendcode", cache_dir=None)
    for module in INTERNAL_MODULES:
        users = graph.find_modules_that_directly_import(f"mendcode.{module}")
        assert users and not {user for user in users if user.split(".")[1] in ("features", "engines", "views")}, module
