import re
from collections.abc import Sequence

import anyio
import anyio.to_thread
from pydantic import Field

from mendcode.api.daemon import Arguments, Context, Effects, Picture, Registry, Tool, ToolResult, UserError
from mendcode.system import addresses
from mendcode.system.http import httpx, parse_url, read_limited
from mendcode.system.images import is_image
from mendcode.system.text import byte_size, printable

MAX_BYTES = 5 << 20
SECONDS: float = 30
PAGE_CHARACTERS = 30_000
_MAX_REDIRECTS = 5
_HEADERS = {"accept": "text/markdown, text/html;q=0.9, text/plain;q=0.8, */*;q=0.5", "accept-encoding": "gzip"}


class FetchArguments(Arguments):
    url: str
    offset: int = Field(0, ge=0, description="Characters to skip, to read on in a long page")


def register(registry: Registry) -> None:
    registry.tool(
        Tool(
            "webfetch",
            "Fetch an http(s) URL from the web. A page comes back as Markdown, other text as it is.",
            FetchArguments,
            run=_fetch,
            summary=lambda arguments: arguments.url,
            effects=lambda _context, arguments: _effects(_normal(arguments.url)),
            parallel=True,
        )
    )


def _normal(url: str) -> httpx.URL:
    """Without user information, which could make one host's address look like another's to a rule or a person."""
    parsed = parse_url(url.strip())
    return parsed.copy_with(userinfo=b"", fragment=None, raw_path=parsed.raw_path)


def _effects(url: httpx.URL, found: Sequence[str] = ()) -> Effects:
    return Effects(url=str(url), is_private=any(map(addresses.is_private, [url.raw_host.decode(), *found])))


async def _download(context: Context, url: httpx.URL) -> tuple[httpx.URL, httpx.Response, bytes, bool]:
    """Each step is checked again: an approval covers one site, and a private address only if it said so."""
    environment, approved, left = context.workspace.environment, {(url.netloc, _effects(url).is_private)}, SECONDS
    for _ in range(_MAX_REDIRECTS + 1):
        # Even looking a name up sends it out, so that comes second.
        await context.authorise(effects := _effects(url), is_approved=(url.netloc, effects.is_private) in approved)
        approved.add((url.netloc, effects.is_private))
        with anyio.fail_after(left):
            found = await addresses.resolve(url.raw_host.decode())
        await context.authorise(
            effects := _effects(url, found), is_approved=(url.netloc, effects.is_private) in approved
        )
        approved.add((url.netloc, effects.is_private))
        with anyio.fail_after(left) as limit:  # the time that the user takes to answer does not count
            async with context.http.open(
                str(url), environment, headers=_HEADERS, idle_seconds=SECONDS, addresses=found
            ) as response:
                if not response.has_redirect_location:
                    return url, response, *await read_limited(response, MAX_BYTES)
        url, left = _normal(str(url.join(response.headers["location"]))), limit.deadline - anyio.current_time()
    raise UserError(f"It redirects more than {_MAX_REDIRECTS} times, last to {url}.")


async def _fetch(context: Context, arguments: FetchArguments) -> ToolResult:
    url = _normal(arguments.url)
    try:
        url, response, body, is_whole = await _download(context, url)
    except (TimeoutError, httpx.TimeoutException):
        raise UserError(f"{url} did not answer in time.") from None
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise UserError(f"Cannot fetch {url}: {error or type(error).__name__}") from None
    if response.is_success and is_image(body) and is_whole:
        return ToolResult(f"The image at {url} is attached.", pictures=(Picture(str(url), body),))
    mask = context.mask
    text = await anyio.to_thread.run_sync(lambda: mask(_as_text(response, body)))
    if not response.is_success:
        raise UserError(f"{url} answered HTTP {response.status_code}.\n{text[:2000]}".rstrip())
    end = arguments.offset + PAGE_CHARACTERS
    notes = [f"[{len(text) - end:,} more characters. Continue with offset {end}.]"] if len(text) > end else []
    notes += [f"[Redirected to {url}]"] * (url.netloc != _normal(arguments.url).netloc)
    notes += [] if is_whole else [f"[Only the first {byte_size(MAX_BYTES)} were downloaded.]"]
    return ToolResult("\n".join([text[arguments.offset : end], *notes]))


def _as_text(response: httpx.Response, body: bytes) -> str:
    kind = response.headers.get("content-type", "").partition(";")[0].strip().lower()
    if declared := re.search(rb"(?i)<meta[^>]{0,200}charset=[\"']?([\w-]+)", body[:1024]):
        response.default_encoding = declared[1].decode()  # used only when the header names no charset
    try:
        text = body.decode(response.encoding or "utf-8", "replace").removeprefix("\ufeff")
    except LookupError:
        raise UserError(f"The page is in an unknown encoding ({response.encoding}).") from None
    if "\0" in text[:8192] or body.startswith(b"%PDF-"):
        raise UserError(f"The content is not text ({kind or 'no type'}, {byte_size(len(body))}).")
    if "html" in kind or (not kind and re.match(r"(?i)\s*<(!doctype )?html", text)):
        from html_to_markdown import convert

        text = convert(text).content or ""
    return printable(text).strip()
