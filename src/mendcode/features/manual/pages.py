"""The pages of docs/, and their sections."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import mendcode
from mendcode.system.errors import NotFoundError, UserError, suggestion
from mendcode.system.text import one_line

_HEADING = re.compile(r"(#{1,6}) +(.+)")
_FENCE = re.compile(r" *(`{3,}|~{3,})(.*)")
_LINK = re.compile(r"!?\[([^\]]*)\]\([^)]*\)")
_SUMMARY_CHARACTERS = 160


class Section(NamedTuple):
    """A heading, and the text up to the next one."""

    anchor: str
    title: str
    level: int
    text: str


class Page(NamedTuple):
    topic: str
    sections: list[Section]

    @property
    def title(self) -> str:
        return self.sections[0].title

    @property
    def summary(self) -> str:
        """Its first sentence; of a page that does not open with one, its headings."""
        opening = self.sections[0].text.partition("\n")[2].strip().partition("\n\n")[0]
        if not opening or opening.startswith(("```", "|")):
            about = ", ".join(each.title for each in self.sections if each.level == 2)
        else:
            about = re.split(r"(?<=\.) ", plain(opening), maxsplit=1)[0]
        adds_nothing = self.title.lower().replace(" ", "-") == self.topic or self.title.lower() in about.lower()
        return one_line(about if adds_nothing else f"{self.title}: {about}", _SUMMARY_CHARACTERS)

    def part(self, name: str) -> "Page":
        """A section, with those below it."""
        anchors = [section.anchor for section in self.sections]
        if (anchor := anchor_of(name)) not in anchors:
            raise NotFoundError(
                f"The topic {self.topic} has no section {name[:60]!r}.{suggestion(anchor, anchors)} "
                f"It has: {', '.join(anchors[1:] or anchors)}."
            )
        first, *rest = self.sections[anchors.index(anchor) :]
        end = next((at for at, section in enumerate(rest) if section.level <= first.level), len(rest))
        return self._replace(sections=[first, *rest[:end]])

    @property
    def text(self) -> str:
        return "".join(section.text for section in self.sections).rstrip()


def plain(markdown: str) -> str:
    return " ".join(_LINK.sub(r"\1", markdown).replace("**", "").replace("`", "").split())


def anchor_of(heading: str) -> str:
    """As GitHub makes it, which is what the pages' own links use."""
    return re.sub(r"[^\w -]", "", plain(heading).lower()).replace(" ", "-")


def files() -> dict[str, Path]:
    """A wheel has the pages inside the package, and a checkout beside `src`."""
    package = Path(mendcode.__file__).parent
    for folder in (package / "docs", package.parents[1] / "docs"):
        if found := {path.stem: path for path in folder.glob("*.md")}:
            return dict(sorted(found.items()))
    raise UserError(f"The manual is missing from {package}. Install mendcode again.")


def all_pages() -> list[Page]:
    return [_read(path) for path in files().values()]


def topic_of(written: str) -> str:
    """It may be written as a link of the pages' own is, or with spaces."""
    return re.sub(r"[\s_]+", "-", written.strip().lower().removeprefix("docs/").removesuffix(".md"))


def page_at(address: str) -> Page | None:
    """`TOPIC` or `TOPIC#SECTION`. None if there is no such topic."""
    topic, _, section = address.partition("#")
    if not (path := files().get(topic_of(topic)) or files().get(f"{topic_of(topic)}s")):
        return None
    return _read(path).part(section) if section.strip() else _read(path)


def lines_of(text: str) -> Iterator[tuple[str, bool]]:
    """Each line with its ending, and whether it belongs to a block of code."""
    opened = ""
    for line in text.splitlines(keepends=True):
        fence = _FENCE.match(line)
        yield line, bool(opened or fence)
        if fence and not opened:
            opened = fence[1]
        elif fence and fence[1].startswith(opened) and not fence[2].strip():
            opened = ""


def _read(path: Path) -> Page:
    parts: list[tuple[str, int, list[str]]] = []
    for line, is_code in lines_of(path.read_text("utf-8-sig")):
        if not is_code and (heading := _HEADING.match(line)):
            parts.append((plain(heading[2]), len(heading[1]), []))
        parts = parts or [(path.stem, 1, [])]
        parts[-1][2].append(line)
    seen, sections = Counter[str](), []
    for title, level, lines in parts or [(path.stem, 1, [])]:
        earlier = seen[anchor := anchor_of(title)]
        seen[anchor] += 1
        sections.append(Section(f"{anchor}-{earlier}" if earlier else anchor, title, level, "".join(lines)))
    return Page(path.stem, sections)
