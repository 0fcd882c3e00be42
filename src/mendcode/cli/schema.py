"""`mendcode schema`."""

import json

from mendcode.cli.invocation import Invocation
from mendcode.loader.editor_schema import editor_schema


def schema(invocation: Invocation) -> int:
    """It reads no settings, since it is most wanted when they are broken."""
    content = editor_schema(invocation.catalog)
    invocation.report(content, json.dumps(content, indent=1))
    return 0
