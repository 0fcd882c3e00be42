"""`mendcode schema`."""

import json

from mendcode.cli.invocation import Invocation
from mendcode.loader.editor_schema import editor_schema
from mendcode.system.errors import UserError


def schema(invocation: Invocation) -> int:
    try:
        catalog = invocation.settings().catalog  # with the extensions' own settings
    except UserError:  # it is most wanted when the settings are broken
        catalog = invocation.catalog
    content = editor_schema(catalog)
    invocation.report(content, json.dumps(content, indent=1))
    return 0
