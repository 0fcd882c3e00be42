"""Finding sections by their words, and what a name or some words lead to."""

import math
import re
from typing import NamedTuple

from mendcode.features.manual import pages
from mendcode.system.errors import NotFoundError, UsageError, suggestion
from mendcode.system.text import one_line

_MOST_HITS = 12
_MAX_CHARACTERS = 300
_EXCERPT_CHARACTERS = 160
_IN_A_HEADING = 3  # times the worth of one use in the text


class Hit(NamedTuple):
    address: str
    title: str
    excerpt: str


def look_up(written: str, *, is_search: bool = False) -> pages.Page | list[Hit]:
    """One word is taken for a topic, so that a misspelt one is an error. Several that name none are searched for."""
    if len(written) > _MAX_CHARACTERS:
        raise UsageError(f"Give a topic, or words of up to {_MAX_CHARACTERS} characters in all.")
    if not is_search and (page := pages.page_at(written)):
        return page
    topic = written.partition("#")[0].strip()
    if is_search or " " in topic:
        if hits := search(written):
            return hits
        raise NotFoundError(f"The manual has none of the words {written!r}. `mendcode docs` lists its topics.")
    close = suggestion(pages.topic_of(topic), list(pages.files()), 0.7)
    mentions = f" The word is in {', '.join(hit.address for hit in hits[:5])}." if (hits := search(topic)) else ""
    raise NotFoundError(f"The manual has no topic {topic!r}.{close}{mentions} `mendcode docs` lists them.")


def search(query: str) -> list[Hit]:
    """A word counts for more in a heading, and for less the more sections have it."""
    words = {word.removesuffix("s") if len(word) > 3 else word for word in re.findall(r"\w+", query.lower()[:300])}
    places = [(page, section) for page in pages.all_pages() for section in page.sections]
    texts = [(f"{page.topic} {section.title}".lower(), section.text.lower()) for page, section in places]
    scores, weights = [0.0] * len(places), {}
    for word in sorted(words):
        start = re.compile(rf"\b{re.escape(word)}")
        counts = [
            _IN_A_HEADING * bool(start.search(heading)) + (len(start.findall(text)) if word in text else 0)
            for heading, text in texts
        ]
        weights[word] = math.log(1 + len(places) / max(1, sum(map(bool, counts))))
        scores = [score + weights[word] * count / (count + 1) for score, count in zip(scores, counts, strict=True)]
    best = sorted((at for at, score in enumerate(scores) if score), key=lambda at: -scores[at])
    return [_hit(*places[at], weights) for at in best[:_MOST_HITS]]


def _hit(page: pages.Page, section: pages.Section, weights: dict[str, float]) -> Hit:
    lines = [pages.plain(line).strip("| ") for line in section.text.splitlines()[1:] if re.search(r"\w", line)]
    line = max(lines, key=lambda each: sum(w for word, w in weights.items() if word in each.lower()), default="")
    address = page.topic if section is page.sections[0] else f"{page.topic}#{section.anchor}"
    return Hit(address, section.title, one_line(line, _EXCERPT_CHARACTERS))
