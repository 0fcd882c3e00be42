"""The Git page's methods. Git runs here, beside the files, and not in the terminal."""

import anyio.to_thread

from mendcode.api.daemon import Place, PlaceMethod, Registry, UserError, Workspace
from mendcode.features.git_hub.changes import methods as changes
from mendcode.features.git_hub.contract import Head
from mendcode.protocol import methods
from mendcode.system import git, git_status


def _read_head(workspace: Workspace) -> Head:
    root, environment = workspace.project, workspace.environment
    head = Head(root=str(root), isRepository=False, problem="", branch="", commit="", operation="")
    if not git.is_repository(root):
        return head
    try:
        head["operation"] = git_status.operation(root, environment)
        head["branch"], head["commit"] = git_status.head(root, environment)
        head["isRepository"] = True
    except UserError as error:
        head["problem"] = str(error)
    return head


async def _head(place: Place, _: methods.Place) -> Head:
    return await anyio.to_thread.run_sync(_read_head, place.workspace)


def register(registry: Registry) -> None:
    registry.method(PlaceMethod("git.head", methods.Place, _head))
    changes.register(registry)
