"""A first extension or view, which works as it is."""

import inspect
import re
import textwrap
from collections.abc import Mapping
from pathlib import Path

import mendcode
from mendcode.api.client.own_code import Kind
from mendcode.api.ui.slots import SLOTS, View
from mendcode.loader.catalog import Catalog
from mendcode.loader.own_code import sources
from mendcode.system.errors import UsageError, UserError, suggestion
from mendcode.system.files import replace_file

_MANIFEST = """\
label = "{name}"

[tools]
{tool} = {{ listed = true }}

[slash.{name}]
help = "Say hello"
entry = "{module}hello"
"""
_ABOUT = '''\
"""A tool for the model, and a slash command. Edits are loaded at once.

See `mendcode docs extensions`. The API is in {api}.
"""

'''
_CLIENT_IMPORTS = "from mendcode.api.client.terminal import Terminal\n"
_CLIENT = """

async def hello(terminal: Terminal, arguments: str) -> None:
    terminal.screen.notify(f"Hello, {{arguments or 'world'}}!")
"""
_DAEMON_IMPORTS = "from mendcode.api.daemon import Arguments, Context, Registry, Tool, ToolResult\n"
_DAEMON = """

class CountArguments(Arguments):
    text: str


async def count(context: Context, arguments: CountArguments) -> ToolResult:
    return ToolResult(f"{{len(arguments.text.split())}} words")


def register(registry: Registry) -> None:
    # A tool that reads, writes or runs anything must declare its `effects`, or no permission check sees them.
    about = "Count the words in a text."
    registry.tool(Tool("{tool}", about, CountArguments, run=count, summary=lambda arguments: arguments.text))
"""
_VIEW = '''\
"""The view of the slot {slot}. Edits show at once; delete this file to have the built-in one again.

`mendcode view preview {slot}` draws it with sample data, and `mendcode docs views` explains the rest.
The built-in view, to copy from, is `{function}` in {file}.
"""

from mendcode.api.ui.rows import Row, Span
from mendcode.api.ui.slots import {kind}, Room
from mendcode.views import BUILT_IN

{fields}

def view(data: {kind}, room: Room) -> list[Row]:
    """A row is a tuple of Spans, and has `room.width` cells. A Span is a text and a style, such as "bold accent"."""
    rows = BUILT_IN["{slot}"](data, room)
    return [tuple(restyled(span) for span in row) for row in rows]


def restyled(span: Span) -> Span:
    # For a start, try: return span._replace(style=f"{{span.style}} italic magenta")
    return span
'''


def write(
    kind: Kind, name: str, root: Path, catalog: Catalog, built_in: Mapping[str, View], *, is_folder: bool = False
) -> Path:
    name = name.lower().removesuffix(".py")
    if taken := [path for path in sources.entries(root / kind) if sources.name_of(path) == name]:
        raise UserError(f"{taken[0]} exists already. Edit it, or remove it first.")
    files = {"": _view(name, built_in)} if kind == "views" else _extension(name, catalog, is_folder=is_folder)
    path = root / kind / (name if is_folder else f"{name}.py")
    for inside, text in files.items():
        replace_file(path / inside, text.encode(), 0o644, 0o755)
    return path


def slot_named(name: str) -> str:
    if (slot := name.lower()) not in SLOTS:
        hint = suggestion(slot, list(SLOTS)) or f" There are: {', '.join(SLOTS)}."
        raise UsageError(f"There is no slot {name[:60]!r}.{hint}")
    return slot


def _view(name: str, built_in: Mapping[str, View]) -> str:
    kind, view = SLOTS[slot := slot_named(name)], built_in[slot]
    fields = textwrap.indent(f"What `data` holds:\n{inspect.getsource(kind)}", "# ", lambda _: True).replace(
        "# \n", "#\n"
    )
    file = Path(inspect.getfile(view)).as_posix()
    return _VIEW.format(slot=slot, kind=kind.__name__, fields=fields, function=view.__name__, file=file)


def _extension(name: str, catalog: Catalog, *, is_folder: bool) -> dict[str, str]:
    if not re.fullmatch(r"[a-z][a-z0-9_-]{0,39}", name):
        raise UsageError("An extension's name is a letter, then up to 39 letters, digits, - or _.")
    tool, slash = f"{name.replace('-', '_')}_count", catalog.terminal["slash"]
    commands = {each for command, spec in slash.items() for each in (command, *spec.get("aliases", ()))}
    if name in catalog.features or name in commands or tool in catalog.offered("tools"):
        raise UsageError(f"There is a feature or a command called {name} already. Choose another name.")
    manifest = _MANIFEST.format(name=name, tool=tool, module="client:" * is_folder)
    about = _ABOUT.format(api=(Path(mendcode.__file__).parent / "api").as_posix())
    client, daemon = _CLIENT.format(), _DAEMON.format(tool=tool)
    if is_folder:  # the manifest last, so that a running terminal does not load half of it
        return {
            "client.py": _CLIENT_IMPORTS + client,
            "daemon.py": about + _DAEMON_IMPORTS + daemon,
            "feature.toml": manifest,
        }
    header = "".join(f"# {line}".rstrip() + "\n" for line in ["/// mendcode", *manifest.splitlines(), "///"])
    return {"": header + about + _CLIENT_IMPORTS + _DAEMON_IMPORTS + client + daemon}
