"""GitHub's API through the user's own `gh`, which has their login and knows their hosts.

gh turns the control characters in an answer into such as `^[`, so a text that has some does not come back as it went.
"""

from __future__ import annotations

import contextlib
import json
import os
import re
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import anyio

from mendcode.system.clock import local_time
from mendcode.system.errors import UsageError, UserError
from mendcode.system.git_write import Project, feed
from mendcode.system.paths import without_project
from mendcode.system.text import one_line, to_json

if TYPE_CHECKING:
    from mendcode.system.secrets import Mask, Secrets
    from mendcode.system.spawning import Spawn

TOKEN_VARIABLES = ("GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
_VERSION = "X-GitHub-Api-Version: 2022-11-28"
_QUIET = {"GH_PROMPT_DISABLED": "1", "GH_NO_UPDATE_NOTIFIER": "1", "GH_PAGER": "", "NO_COLOR": "1"}
_UNSET = ("GH_FORCE_TTY", "CLICOLOR_FORCE", "GH_DEBUG", "DEBUG")
_LOG_IN = "gh is not logged in to GitHub. Run `gh auth login`, or set GH_TOKEN."
_RENEW = "Run `gh auth login`, or renew GH_TOKEN."
_BY_NAME = "Give the pull request's number or URL."
_NO_REMOTE = (
    "This folder has no remote on a GitHub host that gh knows. Add one with `git remote add`, log in to its host with"
    " `gh auth login`, or give a pull request's URL."
)
# gh's own commands tell one failure from another only in words.
_FAILURES = (
    ("HTTP 401", 401, f"GitHub refused gh's login. {_RENEW}"),
    ("HTTP 429|rate limit", 429, "GitHub's rate limit is reached. Try again later."),
    ("no git remotes found|none of the git remotes|not a git repository", 404, _NO_REMOTE),
    ("no pull requests found for branch", 404, f"This branch has no pull request. {_BY_NAME}"),
    ("could not determine current branch", 404, f"No branch is checked out. {_BY_NAME}"),
)
_ADVICE = {
    403: " The login may lack a permission; `gh auth status` shows what it has.",
    404: " Check the name and the number, and that gh's login can see the repository.",
}
_NEEDS_LOGIN = 4  # gh's exit code
_SECONDS = 120
_LIMIT_SECONDS = 60  # GitHub's advice, where it names no time
_LONGEST_WAIT, _ATTEMPTS = 65, 3
_NAMES = r"https?://([\w.-]+(?::\d+)?)/(\w[\w.-]*)/(?!\.\.?(?:/|$))([\w.-]+)"
_PULL_URL = re.compile(rf"{_NAMES}/pull/(\d{{1,9}})(?:[/?#].*)?", re.ASCII | re.IGNORECASE)


class Host(Protocol):
    """The part of a feature's `Place` that is needed here."""

    @property
    def workspace(self) -> Project: ...

    @property
    def mask(self) -> Mask: ...

    @property
    def secrets(self) -> Secrets: ...

    @property
    def spawn(self) -> Spawn: ...


class Repository(NamedTuple):
    host: str
    owner: str
    name: str

    def __str__(self) -> str:
        return f"{self.owner}/{self.name}"


class PullRequest(NamedTuple):
    repository: Repository
    number: int

    def __str__(self) -> str:
        return f"{self.repository}#{self.number}"

    @property
    def url(self) -> str:
        return f"https://{self.repository.host}/{self.repository}/pull/{self.number}"


class GitHubError(UserError):
    """`status` is 0 when no answer came. Then, as after a 5xx, a write may still have been made."""

    def __init__(self, text: str, status: int = 0, retry_at: float | None = None) -> None:
        super().__init__(text)
        self.status, self.retry_at = status, retry_at  # the second is the Unix time when a rate limit ends
        self.answer: Mapping[str, Any] = {}  # GraphQL's has the data that was not refused


class _Answer(NamedTuple):
    value: Any
    has_more: bool


def pull_request_at(url: str) -> PullRequest | None:
    if not (match := _PULL_URL.fullmatch(url)):
        return None
    return PullRequest(Repository(match[1].lower().removeprefix("www."), match[2], match[3]), int(match[4]))


def _repository_at(url: str) -> Repository:
    if not (match := re.fullmatch(_NAMES, url, re.ASCII)):
        raise UserError(f"{one_line(url, 300)!r} is not the URL of a repository.")
    return Repository(*match.groups())


class GitHub:
    def __init__(self, host: Host, directory: Path | None = None) -> None:
        """gh runs in the workspace, unless it is given another directory."""
        self._host, self._directory, workspace = host, directory, host.workspace
        if not (program := workspace.program("gh")):
            raise UserError("This needs gh, GitHub's command line. Install it, then run `gh auth login`.")
        self.program, self._chosen_host = program, workspace.environment.get("GH_HOST", "").lower()
        for name in TOKEN_VARIABLES:
            host.secrets.add(workspace.environment.get(name, ""))
        path = without_project(workspace.environment, workspace.project).get("PATH", os.defpath)  # gh runs git
        self._variables: dict[str, str | None] = {**_QUIET, **dict.fromkeys(_UNSET), "PATH": path}

    async def command(self, *arguments: str, given: bytes = b"") -> str:
        """What one of gh's own commands prints."""
        status, output, errors = await self._run(arguments, given)
        if not status:
            return output
        for words, meaning, text in _FAILURES:
            if re.search(words, errors):
                raise GitHubError(text, meaning, time.time() + _LIMIT_SECONDS if meaning == 429 else None)
        raise GitHubError(f"gh {' '.join(arguments[:2])} failed: {errors}")

    async def repository(self) -> Repository:
        """The one that gh takes this folder to belong to."""
        return _repository_at(await self._url("repo"))

    async def repository_at(self, url: str) -> Repository:
        await self._require_login((found := _repository_at(url)).host)
        return found

    async def pull_request(self, target: str = "") -> PullRequest:
        """From a number, OWNER/NAME#NUMBER or a URL. With neither, that of the branch that is checked out."""
        if number := re.fullmatch(r"#?([1-9][0-9]{0,8})", target := target.strip()):
            return PullRequest(await self.repository(), int(number[1]))
        if short := re.fullmatch(r"(\w[\w.-]*/[\w.-]+)#(\d+)", target):
            target = f"{self._host.workspace.environment.get('GH_HOST') or 'github.com'}/{short[1]}/pull/{short[2]}"
        target = f"https://{target}" if "/pull/" in target and "://" not in target else target
        if not (found := pull_request_at(url := target or await self._url("pr"))):
            raise UsageError(f"{one_line(url, 80)!r} is neither a pull request's number nor its URL.")
        if target:
            await self._require_login(found.repository.host)
        return found

    async def rest(self, repository: Repository, path: str, body: Mapping[str, Any] | None = None) -> Any:
        """The path is below the repository's. With a body it is a POST."""
        return (await self._request(repository.host, f"repos/{repository}/{path}".rstrip("/"), body)).value

    async def pages(self, repository: Repository, path: str) -> list[Any]:
        """All of a list. Unlike `gh api --paginate`, it waits out a rate limit between two pages."""
        return await self._pages(repository.host, f"repos/{repository}/{path}")

    @property
    def usual_host(self) -> str:
        """For what belongs to no repository."""
        return self._chosen_host or "github.com"

    async def account(self, host: str, method: str, path: str, body: Mapping[str, Any] | None = None) -> Any:
        """A request outside any repository, such as for a gist."""
        await self._require_login(host)
        return (await self._request(host, path, body, method)).value

    async def account_pages(self, host: str, path: str) -> list[Any]:
        await self._require_login(host)
        return await self._pages(host, path)

    async def graphql(self, host: str, query: str, **variables: Any) -> Any:
        return (await self._request(host, "graphql", {"query": query, "variables": variables})).value["data"]

    async def nodes(self, pull: PullRequest, connection: str, fields: str) -> list[Any]:
        """All of one of a pull request's connections in GraphQL, such as `reviewThreads`."""
        query = (
            "query($owner: String!, $name: String!, $number: Int!, $after: String) {"
            " repository(owner: $owner, name: $name) { pullRequest(number: $number) {"
            f" {connection}(first: 100, after: $after) {{ pageInfo {{ hasNextPage endCursor }} nodes {{ {fields} }} }}"
            " } } }"
        )
        (host, owner, name), found, after = pull.repository, list[Any](), None
        while True:
            data = await self.graphql(host, query, owner=owner, name=name, number=pull.number, after=after)
            page = data["repository"]["pullRequest"][connection]
            found += filter(None, page["nodes"])
            if not page["pageInfo"]["hasNextPage"]:
                return found
            after = page["pageInfo"]["endCursor"]

    async def _pages(self, host: str, path: str) -> list[Any]:
        items: list[Any] = []
        start, page = f"{path}{'&' if '?' in path else '?'}per_page=100", 0
        while True:
            answer = await self._request(host, f"{start}&page={(page := page + 1)}", None)
            items += answer.value
            if not answer.has_more:
                return items

    async def _require_login(self, host: str) -> None:
        """gh would send GH_ENTERPRISE_TOKEN to any host that a pasted URL names."""
        if not await self._knows(host):
            login = f"run `gh auth login -h {host}`, or " * (":" not in host)
            raise GitHubError(f"gh is not logged in to {host}: {login}set GH_HOST and GH_ENTERPRISE_TOKEN.", 401)

    async def _knows(self, host: str) -> bool:
        if host in ("github.com", self._chosen_host):
            return True
        if ":" in host:
            return False
        status, _, _ = await self._run(["auth", "token", "--hostname", host], b"", dict.fromkeys(TOKEN_VARIABLES))
        return not status

    async def _url(self, kind: str) -> str:
        output = await self.command(kind, "view", "--json", "url")
        with contextlib.suppress(ValueError, LookupError, TypeError):
            return str(json.loads(output)["url"])
        return output

    async def _request(self, host: str, path: str, body: Mapping[str, Any] | None, method: str = "") -> _Answer:
        """Only a request that a rate limit refused is repeated, since GitHub has surely not acted on that."""
        method = method or ("GET" if body is None else "POST")
        for _ in range(_ATTEMPTS - 1):
            try:
                return await self._once(host, method, path, body)
            except GitHubError as error:
                if error.retry_at is None or error.retry_at - time.time() > _LONGEST_WAIT:
                    raise
                await anyio.sleep(max(error.retry_at - time.time(), 1))
        return await self._once(host, method, path, body)

    async def _once(self, host: str, method: str, path: str, body: Mapping[str, Any] | None) -> _Answer:
        sending = ["--method", method] if body is None else ["--method", method, "--input", "-"]
        where = [] if host == self._chosen_host else ["--hostname", host]  # only GH_HOST may have a port
        arguments = ["api", "--include", *where, "--header", _VERSION, *sending, path]
        _, output, errors = await self._run(arguments, b"" if body is None else to_json(body))
        head, _, text = output.replace("\r\n", "\n").partition("\n\n")
        if not (start := re.match(r"HTTP/\S+ (\d{3})", head)):
            raise GitHubError(f"gh got no answer from {host}: {errors}")
        headers = {name.lower(): value for name, value in re.findall(r"(?m)^([\w-]+): (.*)$", head)}
        status, value = int(start[1]), None
        with contextlib.suppress(ValueError):
            value = json.loads(text)
        if status >= 300 or (isinstance(value, dict) and value.get("errors")):
            error = self._refusal(status, headers, answer := value if isinstance(value, dict) else {})
            error.answer = answer
            raise error
        if value is None and status != 204:
            raise GitHubError(f"The answer from {host} was cut off, or is not JSON.")
        return _Answer(value, 'rel="next"' in headers.get("link", ""))

    def _refusal(self, status: int, headers: Mapping[str, str], body: Mapping[str, Any]) -> GitHubError:
        problems = [each if isinstance(each, dict) else {"message": each} for each in body.get("errors") or ()]
        said = [body.get("message"), *(each.get("message") or each.get("code") for each in problems)]
        text = one_line(self._host.mask("; ".join(map(str, filter(None, said)))), 500).rstrip(".")
        if status == 401:
            return GitHubError(f"GitHub refused gh's login ({text}). {_RENEW}", status)
        if status == 429 or (status in (200, 403) and ("rate limit" in text.lower() or "retry-after" in headers)):
            at = _end_of_limit(headers)
            return GitHubError(f"GitHub's rate limit is reached. Try again after {local_time(at)}.", 429, at)
        if status == 200:  # GraphQL's way to fail
            kinds = {"NOT_FOUND": 404, "FORBIDDEN": 403}
            status = next((kinds[each["type"]] for each in problems if each.get("type") in kinds), 400)
        return GitHubError(f"GitHub answered {status}{f': {text}' * bool(text)}.{_ADVICE.get(status, '')}", status)

    async def _run(
        self, arguments: Sequence[str], given: bytes, variables: Mapping[str, str | None] | None = None
    ) -> tuple[int, str, str]:
        output, errors = bytearray(), bytearray()
        child = self._host.spawn(
            [self.program, *arguments],
            output.extend,
            directory=self._directory,
            variables={**self._variables, **(variables or {})},
            takes_input=bool(given),
            on_errors=errors.extend,
        )
        try:
            with anyio.fail_after(_SECONDS):
                await feed(child, given)
                status = await child.wait()
        except TimeoutError:
            raise GitHubError(f"gh did not finish in {_SECONDS} seconds.") from None
        finally:
            await child.stop()
        if status == _NEEDS_LOGIN:
            raise GitHubError(_LOG_IN, 401)
        return status, output.decode(errors="replace"), one_line(self._host.mask(errors.decode(errors="replace")), 1000)


def _end_of_limit(headers: Mapping[str, str]) -> float:
    if (seconds := headers.get("retry-after", "")).isdecimal():
        return time.time() + int(seconds)
    if headers.get("x-ratelimit-remaining") == "0" and (reset := headers.get("x-ratelimit-reset", "")).isdecimal():
        return float(reset)
    return time.time() + _LIMIT_SECONDS
