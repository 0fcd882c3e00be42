"""Starting the driver, for the desktop of the client that sent the prompt."""

import json
from collections.abc import Mapping
from typing import Any

import anyio

from mendcode.api.daemon import Context, UserError
from mendcode.system.detach import own_python
from mendcode.system.text import one_line

_SECONDS = 600  # well above what the longest list of steps takes


class _Turnstile:
    """There is one keyboard, however many sessions want it."""

    def __init__(self) -> None:
        self.lock = anyio.Lock()

    async def close(self) -> None:
        pass


async def drive(context: Context, request: Mapping[str, Any], warning: str) -> dict[str, Any]:
    """A process of its own has the client's X authority, and a lost display ends it and not the daemon."""
    output, errors, unsent = bytearray(), bytearray(), json.dumps(request).encode()
    if (lock := context.shared(_Turnstile).lock).locked():
        context.progress("Waiting for another session to finish with the desktop.\n")
    async with lock:
        if warning:
            context.progress(warning)
        argv = own_python(f"{__package__}.driver")
        child = context.spawn(argv, output.extend, takes_input=True, on_errors=errors.extend)
        try:
            with anyio.fail_after(_SECONDS):
                while unsent := unsent[child.write(unsent) :]:
                    await anyio.sleep(0.01)
                child.close_input()
                status = await child.wait()
        except TimeoutError:
            raise UserError("The desktop did not answer in time. Some of the steps may have been done.") from None
        finally:
            await child.stop()  # SIGTERM, on which it lets go of everything
    if status:
        said = errors.decode(errors="replace").strip().rpartition("\n")[2]
        raise UserError(f"The desktop's driver ended early, perhaps after some of the steps: {one_line(said, 300)}")
    answer: dict[str, Any] = json.loads(output)
    if "error" in answer:
        raise UserError(answer["error"])
    return answer
