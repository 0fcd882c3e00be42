from mendcode.api.daemon import Registry, hooks
from mendcode.features.files.changes import refresh_after_hooks
from mendcode.features.files.edit import EDIT, WRITE
from mendcode.features.files.patch import APPLY_PATCH
from mendcode.features.files.read import READ
from mendcode.features.files.seen import changed_files


def register(registry: Registry) -> None:
    for tool in (READ, WRITE, EDIT, APPLY_PATCH):
        registry.tool(tool)
    registry.hook(hooks.AFTER_TOOL, refresh_after_hooks, order=1000)
    registry.hook(hooks.BEFORE_COMPACT, changed_files)
