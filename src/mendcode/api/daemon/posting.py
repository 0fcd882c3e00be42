"""A request to a provider that is answered in one piece, as for a picture or a transcript."""

import anyio

from mendcode.api.daemon.models import Model
from mendcode.api.daemon.place import Place
from mendcode.system.http import httpx, read_limited


async def post(
    place: Place, model: Model, request: httpx.Request, seconds: float, limit: int
) -> tuple[int, bytes, bool]:
    """With the model's key. Returns the status, up to `limit` bytes of the body, and whether that was all of it."""
    headers = {"content-type": request.headers["content-type"], "accept": "application/json"}
    headers |= {"authorization": f"Bearer {model.key}"} if model.key else {}
    url, environment = str(request.url), place.workspace.environment
    with anyio.fail_after(seconds):
        async with place.http.open(url, environment, idle_seconds=seconds, headers=headers, body=request.read()) as got:
            return got.status_code, *await read_limited(got, limit)
