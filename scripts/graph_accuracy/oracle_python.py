"""Resolve every call in a Python package with jedi.

Run in the package's folder, with jedi on PYTHONPATH, the folder of its dependencies as the argument and a JSON list of
its files on stdin. Prints what truth.py reads.
"""

import ast
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jedi
from jedi.api.classes import Name
from jedi.inference.gradual import typeshed

ROOT = Path.cwd()
PROPERTY_DECORATORS = {"getter", "setter", "deleter"}
Definition = ast.FunctionDef | ast.AsyncFunctionDef
Record = dict[str, Any]


def configure_jedi() -> None:
    # It would guess a parameter's type from the first few callers that it finds.
    jedi.settings.dynamic_params = False
    # It ships old stubs of requests, click and others, and would prefer them to the source being measured.
    directories = typeshed._get_typeshed_directories
    typeshed._get_typeshed_directories = lambda version: (d for d in directories(version) if not d.is_third_party)


def last_name(node: ast.expr) -> str:
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else ""


def definitions(node: ast.AST, scope: str = "") -> Iterator[tuple[str, Definition]]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, Definition):
            yield scope + child.name, child
        is_scope = isinstance(child, Definition | ast.ClassDef)
        yield from definitions(child, f"{scope}{child.name}." if is_scope else scope)


def functions_in(path: str, tree: ast.Module) -> Iterator[Record]:
    overloads: dict[str, list[int]] = {}
    for symbol, node in definitions(tree):
        decorators = {last_name(decorator) for decorator in node.decorator_list}
        if "overload" in decorators:
            overloads.setdefault(symbol, []).append(node.lineno)
            continue
        if decorators & PROPERTY_DECORATORS or any("property" in name for name in decorators):
            continue
        yield {
            "path": path,
            "line": node.lineno,
            "name": node.name,
            "symbol": symbol,
            "overloads": overloads.pop(symbol, []),
            "eligible": not (node.name.startswith("__") and node.name.endswith("__")),
        }


def callees(tree: ast.Module) -> Iterator[ast.expr]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Call):
            yield node.func
        elif isinstance(node, Definition | ast.ClassDef):
            yield from node.decorator_list


class Resolver:
    def __init__(self, functions: list[Record], dependencies: str) -> None:
        self.project = jedi.Project(ROOT, sys_path=[str(ROOT), dependencies, *sys.path[1:]], smart_sys_path=False)
        self.environment = jedi.InterpreterEnvironment()
        self.functions = {
            (ROOT / function["path"], line, function["name"]): (function["path"], function["line"])
            for function in functions
            for line in (function["line"], *function["overloads"])
        }

    def script(self, path: str) -> jedi.Script:
        return jedi.Script(path=ROOT / path, project=self.project, environment=self.environment)

    def classify(self, names: list[Name]) -> Record | None:
        found = (self.functions.get((name.module_path, name.line, name.name)) for name in names)
        if targets := sorted({target for target in found if target}):
            return {"answer": "function", "targets": targets}
        for name in names:
            if name.type == "class":
                return {"answer": "class", "targets": []}
            if name.type == "function" and not (name.module_path and name.module_path.is_relative_to(ROOT)):
                return {"answer": "outside", "targets": []}
        return None

    def resolve(self, script: jedi.Script, line: int, column: int) -> Record | None:
        try:
            names = script.goto(line, column, follow_imports=True)
            if not names:
                return None
            if answer := self.classify(names):
                return answer
            if all(name.type == "param" for name in names):
                return {"answer": "parameter", "targets": []}
            answer = self.classify(script.infer(line, column))
        except Exception as error:  # jedi fails in many ways on odd code; the site then counts as unresolved
            print(f"jedi failed at {script.path}:{line}: {error!r}", file=sys.stderr)
            return None
        return answer and {**answer, "indirect": True}

    def sites_in(self, path: str, tree: ast.Module) -> Iterator[Record]:
        lines = (ROOT / path).read_bytes().splitlines()
        script = self.script(path)
        for callee in callees(tree):
            if not (name := last_name(callee)):
                continue
            line = callee.end_lineno
            column = len(lines[line - 1][: callee.end_col_offset].decode()) - 1
            # A script remembers where it hit its limits on inference, so a fresh one sometimes knows more.
            answer = self.resolve(script, line, column) or self.resolve(self.script(path), line, column)
            yield {"path": path, "line": line, "name": name, **(answer or {"answer": "unresolved", "targets": []})}


def main() -> None:
    configure_jedi()
    trees = {path: ast.parse((ROOT / path).read_bytes()) for path in json.load(sys.stdin)}
    functions = [function for path, tree in trees.items() for function in functions_in(path, tree)]
    resolver = Resolver(functions, sys.argv[1])
    sites = [site for path, tree in trees.items() for site in resolver.sites_in(path, tree)]
    json.dump({"functions": functions, "sites": sites}, sys.stdout)


if __name__ == "__main__":
    main()
