"""The Bot API. The token is part of every address, so no error leaves here as httpx made it."""

import json
import re
from typing import Any
from urllib.parse import quote

import anyio

from mendcode.api.daemon import Place, UserError
from mendcode.system.http import httpx, read_limited
from mendcode.system.text import byte_size, one_line, to_json

UNAUTHORIZED, BLOCKED, CONFLICT, TOO_MANY = 401, 403, 409, 429
_MAX_REPLY_BYTES = 16 << 20
_REQUEST_SECONDS, _DOWNLOAD_SECONDS = 20, 60
_DOWNLOAD_RETRIES, _LONGEST_DOWNLOAD_PAUSE = 3, 60


class BotError(UserError):
    def __init__(self, text: str, status: int = 0, retry_after: float = 0) -> None:
        """The status is 0 if no Bot API answered."""
        super().__init__(text)
        self.status, self.retry_after = status, retry_after

    @property
    def is_bad_request(self) -> bool:
        """Then the same request would fail again."""
        return self.status == 400

    @property
    def may_pass(self) -> bool:
        return self.status in (0, TOO_MANY) or self.status >= 500


class Bot:
    def __init__(self, place: Place, address: str, token: str) -> None:
        place.secrets.add(token)
        place.secrets.add(token.partition(":")[2])
        self._place, self._token, self.address = place, token, address

    async def call(self, method: str, /, **params: Any) -> Any:
        seconds = _REQUEST_SECONDS + params.get("timeout", 0)
        response, data, _ = await self._fetch(f"bot{self._token}/{method}", to_json(params), seconds, _MAX_REPLY_BYTES)
        status = response.status_code
        try:
            reply = json.loads(data)
            if reply["ok"]:
                return reply["result"]
            wait = float(reply.get("parameters", {}).get("retry_after", 0))
            why = one_line(self._place.secrets.mask(reply["description"]), 300)
        except (ValueError, LookupError, TypeError, AttributeError):
            raise BotError(f"{self.address} did not answer as a Bot API server does (HTTP {status}).") from None
        raise BotError(f"Telegram answered {status}: {why}", status, wait)

    async def download(self, file: str, limit: int) -> bytes:
        """The chat's later messages wait behind it, so it gives up on a fault that lasts."""
        pauses = Backoff(1, _LONGEST_DOWNLOAD_PAUSE)
        for _ in range(_DOWNLOAD_RETRIES):
            try:
                return await self._download_once(file, limit)
            except BotError as error:
                if not error.may_pass or error.retry_after > _LONGEST_DOWNLOAD_PAUSE:
                    raise
                await anyio.sleep(error.retry_after or pauses.next())
        return await self._download_once(file, limit)

    async def _download_once(self, file: str, limit: int) -> bytes:
        path = (await self.call("getFile", file_id=file)).get("file_path", "")
        if not re.fullmatch(r"[\w-]+(/[\w-][\w.-]*)*", path):
            raise BotError("The Bot API server offers no download of it, as when it runs with --local.", 400)
        response, data, is_whole = await self._fetch(
            f"file/bot{self._token}/{quote(path)}", None, _DOWNLOAD_SECONDS, limit
        )
        if (status := response.status_code) != 200:
            wait = response.headers.get("retry-after", "")
            raise BotError(f"The download failed with HTTP {status}.", status, float(wait) if wait.isdecimal() else 0)
        if not is_whole:
            raise BotError(f"It is over {byte_size(limit)}.", 400)
        return data

    async def _fetch(
        self, path: str, body: bytes | None, seconds: float, limit: int
    ) -> tuple[httpx.Response, bytes, bool]:
        place, headers = self._place, {"content-type": "application/json"} if body else {}
        try:
            with anyio.fail_after(seconds):
                async with place.http.open(
                    f"{self.address}/{path}",
                    place.workspace.environment,
                    idle_seconds=seconds,
                    headers=headers,
                    body=body,
                ) as response:
                    return response, *await read_limited(response, limit)
        except (TimeoutError, httpx.TimeoutException):
            why = "it did not answer in time"
        except (httpx.HTTPError, OSError, UserError) as error:
            why = one_line(place.secrets.mask(str(error)), 200).rstrip(".") or type(error).__name__
        raise BotError(f"Cannot reach {self.address}: {why}.")


class Backoff:
    """Waits that double."""

    def __init__(self, first: float, longest: float) -> None:
        self._first, self._longest, self._failures = first, longest, 0

    def next(self) -> float:
        self._failures += 1
        return min(self._longest, self._first * 2.0 ** min(self._failures - 1, 20))

    def reset(self) -> None:
        self._failures = 0
