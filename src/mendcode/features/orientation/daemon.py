import anyio.to_thread

from mendcode.api.daemon import Context, Registry, hooks
from mendcode.features.orientation.block import describe


class _Progress:
    is_past_the_start = False


def register(registry: Registry) -> None:
    registry.hook(hooks.BEFORE_STEP, _orient)


async def _orient(context: Context, step: int) -> hooks.StepDecision | None:
    if step or (progress := context.fold(_Progress)).is_past_the_start:
        return None
    # A prefix is frozen for the first request, so a turn that failed before it got that far does not count.
    events = await context.log.read(types=["context.frozen", "context.added"])
    if any(event["type"] == "context.frozen" or event.get("source") == "orientation" for event in events):
        progress.is_past_the_start = True
        return None
    return hooks.StepDecision(note=await anyio.to_thread.run_sync(describe, context, abandon_on_cancel=True))
