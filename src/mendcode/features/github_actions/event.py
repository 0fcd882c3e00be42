"""What a GitHub event asks of us, if anything."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeVar

from markdown_it import MarkdownIt

from mendcode.features.github_actions.contract import Issue, Request
from mendcode.system.errors import UsageError, UserError
from mendcode.system.files import read_limited
from mendcode.system.text import one_line, scrub

T = TypeVar("T")

_MAX_BYTES = 25 << 20  # GitHub's limit for an event
_QUOTING_TAG = re.compile(r"(?is)<!--.*?(?:-->|\Z)|<(/?)(blockquote|q|pre|code|tt|kbd|samp)(?=[\s>])")
_ASKS_FOR_REVIEW = re.compile(r"(?i)[,:]? +(?:please +)?review(?![\w-])")


class Reading(NamedTuple):
    action: Literal["answer", "review", "ignore"]
    request: Request | None = None
    reason: str = ""  # for ignoring it


def handle(written: str) -> str:
    if not re.fullmatch(r"@?[A-Za-z0-9][A-Za-z0-9-]{0,38}", written):
        raise UsageError(f"--mention takes a name of letters, digits and hyphens, not {one_line(written, 60)!r}.")
    return f"@{written.removeprefix('@')}"


def read(file: Path, mention: str) -> Reading:
    try:
        return _reading(json.loads(read_limited(file, _MAX_BYTES)), mention)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise UserError(f"{file} is not a GitHub event in JSON. In a workflow, $GITHUB_EVENT_PATH names one.") from None


def _reading(event: dict[str, Any], mention: str) -> Reading:
    repository = _of(str, event["repository"]["html_url"])
    is_comment = "comment" in event
    if "issue" not in event or event["action"] != ("created" if is_comment else "opened"):
        return Reading("ignore", reason="The event is neither a new issue nor a new comment in a conversation.")
    issue, post = event["issue"], event["comment" if is_comment else "issue"]
    if not post["user"] or post["user"]["type"] != "User":
        return Reading("ignore", reason="Its author is not a person.")
    text = _text(post["body"])
    if not (following := list(_after_mentions(text, mention))):
        return Reading("ignore", reason=f"It does not mention {mention} outside quotes and code.")
    subject = Issue(
        repository=repository,
        number=_of(int, issue["number"]),
        isPull="pull_request" in issue,
        author=_text((issue["user"] or {}).get("login")),
        title=_text(issue["title"]),
        body=_text(issue["body"]),
    )
    comment = _of(int, post["id"]) if is_comment else 0
    request = Request(issue=subject, comment=comment, author=_of(str, post["user"]["login"]), text=text)
    wants_review = subject["isPull"] and any(map(_ASKS_FOR_REVIEW.match, following))
    return Reading("review" if wants_review else "answer", request)


def _of(kind: type[T], value: Any) -> T:
    if not isinstance(value, kind):
        raise TypeError(value)
    return value


def _text(value: Any) -> str:
    return scrub(_of(str, value or ""))


def _after_mentions(text: str, mention: str) -> Iterator[str]:
    """What follows each mention, on its line."""
    pattern = re.compile(rf"(?i)(?<![\w/@]){re.escape(mention)}(?![\w-]|[./]\w)(?=(.{{0,40}}))")
    return (found[1] for words in _own_words(text) for found in pattern.finditer(words))


def _own_words(text: str) -> Iterator[str]:
    depth = 0
    for outer in MarkdownIt().parse(text):
        words = []
        for token in outer.children or [outer]:
            if token.type.startswith("blockquote_"):
                depth = max(depth + token.nesting, 0)
            elif token.type.startswith("html_"):
                for closes, name in _QUOTING_TAG.findall(token.content):
                    depth = max(depth + (-1 if closes else bool(name)), 0)
            if token.type == "text" and not depth:
                words.append(token.content)
            elif not token.type.startswith(("em_", "strong_")):
                words.append("\n")
        yield "".join(words)
