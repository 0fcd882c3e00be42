import anyio.to_thread

from mendcode.api.daemon import Context, Registry, Workspace, hooks
from mendcode.features.orientation.block import describe
from mendcode.system.secret_files import is_secret_file


class _Progress:
    is_past_the_start = False


class _ForChildren:
    """The children of one turn get the same look at the folder."""

    def __init__(self) -> None:
        self.lock = anyio.Lock(fast_acquire=True)
        self.workspace: Workspace | None = None  # which is made afresh for each turn
        self.text = ""


def register(registry: Registry) -> None:
    registry.hook(hooks.BEFORE_STEP, _orient)
    registry.warm_up(lambda place: is_secret_file(place.workspace.directory))  # which compiles its patterns


async def _orient(context: Context, step: int) -> hooks.StepDecision | None:
    if step or (progress := context.fold(_Progress)).is_past_the_start:
        return None
    # A prefix is frozen for the first request, so a turn that failed before it got that far does not count.
    events = await context.log.read(types=["context.frozen", "context.added"])
    if any(event["type"] == "context.frozen" or event.get("source") == "orientation" for event in events):
        progress.is_past_the_start = True
        return None
    if not (parent := context.principal) or parent.workspace.directory != context.workspace.directory:
        return hooks.StepDecision(note=await _look(context))
    async with (shared := parent.state(_ForChildren)).lock:
        if shared.workspace is not (workspace := parent.workspace):
            shared.text, shared.workspace = await _look(context), workspace
    return hooks.StepDecision(note=shared.text)


async def _look(context: Context) -> str:
    return await anyio.to_thread.run_sync(describe, context, abandon_on_cancel=True)
