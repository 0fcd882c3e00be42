"""Writing extensions and views for a test."""

import shutil
import textwrap
from pathlib import Path

import mendcode

EXAMPLES = Path(__file__).parents[2] / "examples" / "extensions"
_IMPORTS = """\
import sys
from mendcode.api.client.dialogs import Page
from mendcode.api.daemon import Arguments, Effects, Method, Tool, ToolResult, UserError, hooks
from mendcode.api.ui.rows import Span
"""


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    (draft := path.with_name(".draft")).write_text(text)
    return draft.replace(path)  # whole, since a terminal may be watching


def extension(root, name, manifest, code=""):
    header = "".join(f"# {line}\n" for line in ["/// mendcode", *textwrap.dedent(manifest).splitlines(), "///"])
    return put(root / "extensions" / f"{name}.py", header + _IMPORTS + textwrap.dedent(code))


def tool(root, name, body, tool_name=None):
    """`body` is one line of its function."""
    tool_name = tool_name or name
    code = f"""
        async def run(context, arguments):
            {body}
        def register(registry):
            registry.tool(Tool("{tool_name}", "For a test.", Arguments, run, lambda _: ""))
    """
    return extension(root, name, f"tools.{tool_name}.listed = true", code)


def view(root, slot, body):
    """`body` is one line of its function."""
    head = "import time\nfrom mendcode.api.ui.rows import Span\nfrom mendcode.views import BUILT_IN\n"
    return put(root / "views" / f"{slot}.py", f"{head}def view(data, room):\n    {body}\n")


def copy_built_in(root, feature):
    source = Path(mendcode.__file__).parent / "features" / feature
    return shutil.copytree(source, root / "extensions" / feature, ignore=shutil.ignore_patterns("__pycache__"))


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    put(path, text.replace(old, new))


def states(product, *flags, kind="extension", status=0, **options):
    return {each["name"]: each for each in product.json(kind, "list", *flags, status=status, **options)}
