"""Packages on other machines. Each is pinned, so what is fetched cannot differ from what was named."""

import hashlib
import io
import os
import re
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urljoin, urlsplit

import anyio
import anyio.to_thread

from mendcode.api.daemon import Place, UserError
from mendcode.features.packages.archives import MAX_ARCHIVE_BYTES, from_archive
from mendcode.features.packages.contents import MAX_BYTES, Collector, Contents
from mendcode.system import git, git_fetch
from mendcode.system.errors import UsageError
from mendcode.system.text import byte_size, one_line

_ALLOWED = re.compile(r"(?i)((https?|ssh)://[\w\[]|file:///|\w[\w.-]*@\w[\w.-]*:(?!:))[!-~]*")
_COMMIT = re.compile(r"(?i)(.+)[#@]([0-9a-f]{40}|[0-9a-f]{64})(?::(.+))?")
_DIGEST = re.compile(r"(?i)(https?://.+)#sha256=([0-9a-f]{64})")
_ARCHIVE = re.compile(r"(?i)https?://[^#?]+\.(zip|tgz|tar(\.\w+)?)([#?].*)?")
_MAX_FOLDERS = 500
_SECONDS, _IDLE_SECONDS, _MAX_REDIRECTS = 120, 15, 5


class Pinned(NamedTuple):
    url: str
    commit: str = ""
    folder: str = ""  # in the repository
    sha256: str = ""


def pinned(source: str) -> Pinned:
    source = source.removeprefix("git+")
    if re.match(r"(?i)https?://[^/]*@|\w+://[^/]*:[^/]*@", source):
        raise UsageError("That address holds a login, which would be stored. Leave it to git's credential helper.")
    if not _ALLOWED.fullmatch(source):
        raise UsageError(f"{one_line(source, 100)} is not an https://, ssh://, file:// or user@host: address.")
    if match := _DIGEST.fullmatch(source):
        return Pinned(match[1], sha256=match[2].lower())
    if _ARCHIVE.fullmatch(source):
        raise UsageError(f"An archive must be pinned, so that it cannot change: {source.partition('#')[0]}#sha256=HASH")
    if match := _COMMIT.fullmatch(source):
        return Pinned(match[1], match[2].lower(), (match[3] or "").strip("/"))
    url = source.partition("#")[0]
    raise UsageError(
        f"A git address must be pinned to a full commit, since a branch or a tag can move: {url}#COMMIT. "
        f"`git ls-remote {url}` lists the commits."
    )


class _Newest:
    """So that agreeing to a preview does not fetch it again."""

    def __init__(self) -> None:
        self.fetched: dict[Pinned, Contents] = {}

    async def close(self) -> None:
        self.fetched = {}


async def fetch(place: Place, source: str) -> Contents:
    pin, newest = pinned(source), place.shared(_Newest)
    if (contents := newest.fetched.get(pin)) is None:
        contents = await (_from_git(place, pin) if pin.commit else _from_address(place, pin))
        newest.fetched = {pin: contents}
    return contents


async def forget(place: Place) -> None:
    await place.shared(_Newest).close()


async def _from_address(place: Place, pin: Pinned) -> Contents:
    data = await download(place, pin.url, MAX_ARCHIVE_BYTES)
    if (found := hashlib.sha256(data).hexdigest()) != pin.sha256:
        raise UserError(f"{pin.url} is not the archive that was named: its sha256 is {found}. Ask its author.")
    return await anyio.to_thread.run_sync(from_archive, data, pin.url)


async def download(place: Place, url: str, limit: int, seconds: int = _SECONDS) -> bytes:
    from mendcode.system.http import httpx, read_limited

    address = url
    try:
        with anyio.fail_after(seconds):
            for _ in range(_MAX_REDIRECTS + 1):
                async with place.http.open(
                    address, place.workspace.environment, idle_seconds=_IDLE_SECONDS
                ) as response:
                    if response.has_redirect_location:
                        address = urljoin(address, response.headers["location"])
                        if urlsplit(address).scheme != "https" and urlsplit(address)[:2] != urlsplit(url)[:2]:
                            raise UserError(f"{url} redirects to an address that is not https.")
                        continue
                    if response.status_code != httpx.codes.OK:
                        raise UserError(f"{url} answered with HTTP {response.status_code}.")
                    data, is_whole = await read_limited(response, limit)
                if not is_whole:
                    raise UserError(f"{url} is larger than the limit of {byte_size(limit)}.")
                return data
    except (httpx.HTTPError, TimeoutError, ValueError) as error:
        raise UserError(f"{url} could not be fetched: {one_line(str(error), 200) or 'it took too long'}.") from None
    raise UserError(f"{url} redirects more than {_MAX_REDIRECTS} times.")


async def _from_git(place: Place, pin: Pinned) -> Contents:
    if not (program := place.workspace.program("git")):
        raise UserError("git was not found on PATH. Install it, or install the package from an archive.")
    with tempfile.TemporaryDirectory(prefix="mendcode-package-", ignore_cleanup_errors=True) as folder:
        await git_fetch.fetch(place.spawn, program, pin.url, pin.commit, Path(folder), 4 * MAX_BYTES)
        return await anyio.to_thread.run_sync(_from_commit, Path(folder), pin, place.workspace.environment)


def _from_commit(repository: Path, pin: Pinned, environment: Mapping[str, str]) -> Contents:
    # Without the user's own configuration, where safe.bareRepository could refuse the folder that was just made.
    environment = {**environment, "GIT_CONFIG_GLOBAL": os.devnull}
    collector, trees = Collector(pin.url), [("", f"{pin.commit}:{pin.folder}")]
    wanted: list[tuple[str, bytes, int, bool]] = []
    for above, tree in trees:  # one at a time, since a few that name each other can hold billions of paths
        try:
            listed = git.read(["ls-tree", "-z", "--long", tree], repository, environment)
        except UserError:
            raise UserError(f"{pin.url} has no folder {above or pin.folder} at that commit.") from None
        for facts, _, name in (row.partition(b"\t") for row in listed.split(b"\0")[:-1]):
            mode, kind, blob, size = facts.decode().split()
            if not (path := collector.place_for(above + os.fsdecode(name))):
                continue
            if kind == "tree":
                trees.append((f"{path}/", blob))
            elif kind == "commit":
                raise collector.refusal(path, "is a submodule, which is never fetched. Copy its files in")
            elif not mode.startswith("100"):
                raise collector.not_a_file(path)
            else:
                wanted.append((path, bytes.fromhex(blob), int(size), mode.endswith("755")))
        if len(trees) > _MAX_FOLDERS:
            raise collector.refusal("it", f"has over {_MAX_FOLDERS} folders. Name the package's: URL#COMMIT:FOLDER")
    Collector(pin.url).spend(sum(size for _, _, size, _ in wanted))
    blobs = git.blobs([blob for _, blob, _, _ in wanted], repository, environment)
    for (path, _, length, is_program), data in zip(wanted, blobs, strict=True):
        collector.add(path, length, io.BytesIO(data).read, is_program=is_program)
    return collector.files
