"""The files of a public repository's newest commit, in the session's scratch folder."""

import os
import re
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from urllib.parse import unquote

import anyio
import anyio.to_thread

from mendcode.api.daemon import Context, UserError
from mendcode.api.daemon.sites import Sites
from mendcode.system.git_fetch import run_within
from mendcode.system.http import httpx, proxy_for
from mendcode.system.text import byte_size, counted, exact

MAX_BYTES = 200 << 20
MAX_FILES = 50_000
_SECONDS = 120
_MOST_NAMED = 60
_MAX_PATH_BYTES = 4096
_GITHUB_PAGE = re.compile(r"(/[^/]+/[^/]+)(?:/(?:tree|blob)/([^/]+))?(?:/.*)?")
# Nothing of the user's applies: no login is offered, no address is rewritten, and no filter is defined.
_ANONYMOUS: dict[str, str | None] = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_ALLOW_PROTOCOL": "https:http",
    **dict.fromkeys(("GIT_ASKPASS", "SSH_ASKPASS", "GIT_CONFIG_COUNT", "GIT_CONFIG_PARAMETERS")),
}


def locate(url: httpx.URL) -> tuple[httpx.URL, str]:
    """The repository and the branch. On GitHub, the address of any of its pages will do."""
    path = url.raw_path.decode().partition("?")[0]
    if url.host in ("github.com", "www.github.com") and (page := _GITHUB_PAGE.fullmatch(path)):
        return url.copy_with(host="github.com", path=page[1], query=None), unquote(page[2] or "")
    return url, ""


async def clone(context: Context, given: httpx.URL, ref: str) -> str:
    url, implied = locate(given)
    if not (ref := ref or implied).isprintable():
        raise UserError(f"{ref!r} cannot be a branch or a tag. Correct `ref`.")
    if not (git := context.workspace.program("git")):
        raise UserError("git was not found on PATH. Install it.")
    found = await Sites("webfetch", url).admit(context, url)
    if not (found or proxy_for(url, context.workspace.environment)):  # git would look again, and nobody check that
        raise UserError(f"{url} could not be cloned: its name was not found.")
    name = re.sub(r"[^\w.-]", "", url.path.rstrip("/").rpartition("/")[2].removesuffix(".git"))[:60].lstrip(".")
    holder = Path(tempfile.mkdtemp(prefix="repository-", dir=context.scratch()))
    try:
        with anyio.move_on_after(_SECONDS):
            return await _fill(context, git, url, ref, found, holder / (name or "files"))
        raise UserError(f"{url} was not cloned in {_SECONDS} seconds.")
    except BaseException:
        with anyio.CancelScope(shield=True):
            await anyio.to_thread.run_sync(shutil.rmtree, holder, True)
        raise


async def _fill(context: Context, git: str, url: httpx.URL, ref: str, found: list[str], folder: Path) -> str:
    holder, history = folder.parent, folder.with_name(".history")
    too_large = f"{url} is over the limit of {byte_size(MAX_BYTES)} or {MAX_FILES:,} files."
    # Only the address that was approved is contacted. A link could lead out of the folder, so it becomes a plain file.
    settings = ["http.followRedirects=false", "core.symlinks=false", "core.bare=false"]
    if found:
        listed = ",".join(f"[{each}]" if ":" in each else each for each in found)
        port = url.port or {"http": 80, "https": 443}[url.scheme]
        settings += [f"http.curloptResolve={url.raw_host.decode()}:{port}:{listed}"] * (url.host not in found)

    # curl reads these otherwise than we do, and could go around the proxy that was to look the name up.
    route = dict.fromkeys(name for each in ("https_proxy", "all_proxy", "no_proxy") for name in (each, each.upper()))
    route[f"{url.scheme}_proxy"] = proxy_for(url, context.workspace.environment)

    async def run(most_bytes: int, *words: str) -> None:
        arguments = [*(word for each in settings for word in ("-c", each)), *words]
        variables = _ANONYMOUS | route | {"HOME": str(holder), "XDG_CONFIG_HOME": None}  # curl would read ~/.netrc
        if failure := await run_within(context.spawn, git, arguments, holder, most_bytes, too_large, variables):
            raise UserError(f"{url} could not be cloned: {_explained(failure)}")

    cloning = ["clone", "--quiet", "--bare", "--depth=1", "--no-tags", "--template=", *[f"--branch={ref}"] * bool(ref)]
    await run(MAX_BYTES, *cloning, "--", str(url), str(history))
    commit, count = await _survey(context, git, history, too_large)
    folder.mkdir()
    await run(3 * MAX_BYTES, f"--git-dir={history}", f"--work-tree={folder}", "read-tree", "--reset", "-u", "HEAD")
    await anyio.to_thread.run_sync(shutil.rmtree, history)
    names = await anyio.to_thread.run_sync(_names, folder)
    more = [f"and {len(names) - _MOST_NAMED:,} more"] * (len(names) > _MOST_NAMED)
    heading = f"{counted(count, 'file')} of commit {commit[:12]} are in {folder}. Use read, glob and grep there."
    return "\n".join([heading, *names[:_MOST_NAMED], *more])


def _names(folder: Path) -> list[str]:
    return sorted(exact(each.name) + "/" * each.is_dir() for each in folder.iterdir())


async def _survey(context: Context, git: str, history: Path, too_large: str) -> tuple[str, int]:
    """The commit, and its number of files. A few trees that name each other can hold billions of paths."""
    unread, rows, files, size, problem = bytearray(), 0, 0, 0, too_large

    def count(data: bytes) -> None:
        nonlocal rows, files, size, problem
        if scope.cancel_called:
            return
        *lines, unread[:] = (unread + data).split(b"\n")
        for line in lines:
            if blob := re.match(rb"\d+ blob \w+ +(\d+)\t", line):
                files, size = files + 1, size + int(blob[1])
        if (rows := rows + len(lines)) > 2 * MAX_FILES or files > MAX_FILES or size > MAX_BYTES:
            scope.cancel()
        elif len(unread) > 5 * _MAX_PATH_BYTES:  # git quotes a byte in up to four
            problem = f"The repository has a path of over {_MAX_PATH_BYTES:,} bytes."
            scope.cancel()

    async def read(*words: str, on_output: Callable[[bytes], None]) -> int:
        child = context.spawn([git, f"--git-dir={history}", *words], on_output, directory=history, variables=_ANONYMOUS)
        try:
            return await child.wait()
        finally:
            await child.stop()

    if await read("rev-parse", "--verify", "HEAD", on_output=(commit := bytearray()).extend):
        raise UserError("The repository has no commit on its default branch. Name a branch with `ref`.")
    with anyio.CancelScope() as scope:
        await read("ls-tree", "-r", "-t", "--long", "HEAD", on_output=count)
    if scope.cancel_called:
        raise UserError(problem)
    return commit.decode().strip(), files


def _explained(failure: str) -> str:
    if re.search("could not read Username|Authentication failed", failure):
        return "it does not exist, or is not public."
    if re.search(r"returned error: 30\d", failure):
        return "it has moved. Fetch its page to learn the new address."
    return failure
