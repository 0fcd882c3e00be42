import re
from typing import Literal

import anyio
import anyio.to_thread
from pydantic import Field

from mendcode.api.daemon import Arguments, Context, Effects, Picture, Registry, Target, Tool, ToolResult, UserError
from mendcode.api.daemon.sites import Sites, effects_of, plain_url
from mendcode.system import extras
from mendcode.system.http import httpx, read_limited
from mendcode.system.images import is_image
from mendcode.system.text import byte_size, printable

MAX_BYTES = 5 << 20
MAX_PDF_BYTES = 25 << 20
SECONDS: float = 30
PAGE_CHARACTERS = 30_000
_MAX_REDIRECTS = 5
_HEADERS = {"accept": "text/markdown, text/html;q=0.9, text/plain;q=0.8, */*;q=0.5", "accept-encoding": "gzip"}
_SWITCH = "The user can allow it: /tier webfetch_modes on"
_MODES = {
    "pdf": "Download it, and run a PDF reader on it",
    "repo": "Clone it with git, outside the project",
}
_QUESTIONS = {"pdf": "Fetch this PDF?", "repo": "Clone this repository?"}


class FetchArguments(Arguments):
    url: str
    offset: int = Field(0, ge=0, description="Characters to skip, to read on in a long page")
    mode: Literal["text", "pdf", "repo"] = Field(
        "text", description="pdf: a PDF's text. repo: copy a public git repository's files to a folder you can read"
    )
    ref: str = Field("", max_length=200, description="repo: a branch or tag")


def register(registry: Registry) -> None:
    registry.tool(
        Tool(
            "webfetch",
            "Fetch an http(s) URL from the web. A page comes back as Markdown, other text as it is.",
            FetchArguments,
            run=_fetch,
            summary=lambda arguments: arguments.url + f" ({arguments.mode})" * (arguments.mode != "text"),
            effects=_effects,
            detail=lambda _context, arguments: _MODES[arguments.mode],
            parallel=True,
        )
    )


def _target(arguments: FetchArguments) -> httpx.URL:
    url = plain_url(arguments.url)
    if arguments.mode == "repo":
        from mendcode.features.webfetch.repository import locate

        return locate(url)[0]
    return url


def _effects(context: Context, arguments: FetchArguments) -> Effects:
    """The other modes run a program on what they download."""
    if arguments.mode != "text" and "webfetch_modes" not in context.workspace.features:
        raise UserError(f"The {arguments.mode} mode is off. {_SWITCH}")
    if arguments.mode == "pdf":
        extras.require("pdf", "pypdfium2", "Reading a PDF")
    effects = effects_of(_target(arguments))
    if arguments.mode == "text":
        return effects
    wording = Target(arguments.mode, "this address", "it uses the network", _QUESTIONS[arguments.mode])
    return effects._replace(may_write=True, target=wording)


async def _download(context: Context, url: httpx.URL, most_bytes: int) -> tuple[httpx.URL, httpx.Response, bytes, bool]:
    """Each step is checked again."""
    environment, sites, left = context.workspace.environment, Sites("webfetch", url), SECONDS
    for _ in range(_MAX_REDIRECTS + 1):
        found = await sites.admit(context, url)
        with anyio.fail_after(left) as limit:  # the time that the user takes to answer does not count
            async with context.http.open(
                str(url), environment, headers=_HEADERS, idle_seconds=SECONDS, addresses=found
            ) as response:
                if not response.has_redirect_location:
                    return url, response, *await read_limited(response, most_bytes)
        url, left = plain_url(str(url.join(response.headers["location"]))), limit.deadline - anyio.current_time()
    raise UserError(f"It redirects more than {_MAX_REDIRECTS} times, last to {url}.")


async def _fetch(context: Context, arguments: FetchArguments) -> ToolResult:
    url, is_pdf = plain_url(arguments.url), arguments.mode == "pdf"
    if arguments.mode == "repo":
        from mendcode.features.webfetch.repository import clone

        return ToolResult(await clone(context, url, arguments.ref))
    try:
        url, response, body, is_whole = await _download(context, url, MAX_PDF_BYTES if is_pdf else MAX_BYTES)
    except (TimeoutError, httpx.TimeoutException):
        raise UserError(f"{url} did not answer in time.") from None
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise UserError(f"Cannot fetch {url}: {error or type(error).__name__}") from None
    if response.is_success and is_image(body) and is_whole and not is_pdf:
        return ToolResult(f"The image at {url} is attached.", pictures=(Picture(str(url), body),))
    mask = context.mask
    if is_pdf and response.is_success:
        from mendcode.features.webfetch.pdf import read_pdf

        if not is_whole:
            raise UserError(f"The file is larger than the limit of {byte_size(MAX_PDF_BYTES)}.")
        text = await anyio.to_thread.run_sync(mask, await read_pdf(context, body))
    elif body.startswith(b"%PDF-"):
        is_on = "webfetch_modes" in context.workspace.features
        raise UserError(
            'It is a PDF. Fetch it with mode "pdf".' if is_on else f"It is a PDF, and those are off. {_SWITCH}"
        )
    else:
        text = await anyio.to_thread.run_sync(lambda: mask(_as_text(response, body)))
    if not response.is_success:
        raise UserError(f"{url} answered HTTP {response.status_code}.\n{text[:2000]}".rstrip())
    end = arguments.offset + PAGE_CHARACTERS
    notes = [f"[{len(text) - end:,} more characters. Continue with offset {end}.]"] if len(text) > end else []
    notes += [f"[Redirected to {url}]"] * (url.netloc != plain_url(arguments.url).netloc)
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
    if "\0" in text[:8192]:
        raise UserError(f"The content is not text ({kind or 'no type'}, {byte_size(len(body))}).")
    if "html" in kind or (not kind and re.match(r"(?i)\s*<(!doctype )?html", text)):
        from html_to_markdown import convert

        text = convert(text).content or ""
    return printable(text).strip()
