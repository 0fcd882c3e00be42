"""The README and the manual name only what the product has, and leave out none of its commands and settings."""

import functools
import re
import shlex
from pathlib import Path

from markdown_it import MarkdownIt

from mendcode.cli import arguments
from mendcode.cli.help import COMMON_OPTIONS
from mendcode.features.manual.pages import anchor_of
from mendcode.loader.catalog import Catalog
from mendcode.system.errors import UsageError

ROOT = Path(__file__).parents[1]
CATALOG = Catalog.read()
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
GENERATED = ROOT / "docs/tiers.md"
OWN_FLAGS = {
    words: {each[key] for each in spec.get("arguments", ()) for key in ("name", "short") if key in each}
    for words, spec in CATALOG.commands.items()
}
COMMON_FLAGS = {"--help", "--version", "--once", *" ".join(COMMON_OPTIONS).split()}
FLAG = re.compile(r"(?<![\w-])--?[a-z][a-z-]*")

# What a page rightly names although the catalog lacks it: examples, and the words of other programs.
OTHERS_FLAGS = {
    "custom-commands": {"--amend", "--no-verify"},
    "developing": {"--cold", "--interop"},
    "goals": {"--turns"},  # only a slash command's
    "install": {"--public-key"},
    "models": {"--enable-auto-tool-choice", "--jinja", "--tool-call-parser"},
    "output-filters": {"--build", "--collect-only", "--speed", "--verbose"},
    "pr-review-evaluation": {"--case"},
    "telegram": {"--local"},
}
OTHERS_SLASHES = {
    "console": {"delete", "effort", "mode"},
    "custom-commands": {"explain"},
    "file-viewer": {"words"},
    "skills": {"release"},
    "telegram": {"newbot", "stop"},
}
OTHERS_NAMES = {"retryCount", "checkJs", "moduleDetection"}
PATHS = {"dev", "etc", "opt", "proc", "rpc", "run", "tmp", "usr"}


@functools.cache
def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text("utf-8"))


def inlines(page, *kinds):
    return [child for token in tokens(page) for child in token.children or () if child.type in kinds]


def spans(page):
    return [each.content for each in inlines(page, "code_inline")]


def block_lines(page, *languages):
    blocks = [token.content for token in tokens(page) if token.type == "fence" and token.info in languages]
    return [line for block in blocks for line in block.replace("\\\n", " ").splitlines()]


def cells(page):
    """The heading of each cell's column, and the cell's code spans, apart from those in brackets."""
    headings, column = [], 0
    for token, following in zip(tokens(page), tokens(page)[1:], strict=False):
        if token.type == "table_open":
            headings = []
        elif token.type == "tr_open":
            column = 0
        elif token.type == "th_open":
            headings.append(following.content)
        elif token.type == "td_open":
            yield headings[column], re.findall(r"`([^`]+)`", re.sub(r" \(.*?\)", "", following.content))
            column += 1


def links(page):
    return [each.attrs.get("href") or each.attrs["src"] for each in inlines(page, "link_open", "image")]


def anchors(page):
    pairs = zip(tokens(page), tokens(page)[1:], strict=False)
    return {anchor_of(text.content) for token, text in pairs if token.type == "heading_open"}


def command_lines(page):
    """What follows `mendcode`, in spans, in shell blocks, and in the columns that a command heads."""
    for text in [*spans(page), *block_lines(page, "sh", "console")]:
        yield from re.findall(r"(?:^|[\s(])mendcode ([^\s#].*?)(?=\s+#|\s[>]|\)\"$| \| source|$)", text)
    for heading, written in cells(page):
        if group := re.search(r"`mendcode ([a-z -]*?) ?…`", heading):
            yield from (f"{group[1]} {each}" for each in written)


def fault_of(line):
    """Placeholders and brackets make many a line a pattern, so only its words and flags are looked up."""
    words = line.replace("[", "").replace("]", "").split()
    if words[0] in COMMON_FLAGS or not re.fullmatch(r"[a-z-]+", words[0]):
        named = [*CATALOG.commands]
    else:
        named = [name for name in CATALOG.commands if name.split()[:1] == words[:1]]
        for choice in words[1].split("|") if words[1:] and re.fullmatch(r"[a-z][a-z|-]*", words[1]) else ():
            if not any(choice in second_words(name) or not second_words(name) for name in named):
                return f"no {choice}"
        named = [name for name in named if name.split()[:2] == words[:2]] or named
    if not named:
        return "no such command"
    ours = re.sub(r"\"[^\"]*\"", "", line).partition(" -- ")[0]
    return ", ".join(set(FLAG.findall(ours)) - COMMON_FLAGS.union(*(OWN_FLAGS[name] for name in named)))


def second_words(name):
    first = next(iter(CATALOG.commands[name].get("arguments", ())), {})
    return name.split()[1:2] or (() if first.get("name", "-").startswith("-") else first.get("choices", ()))


def setting_paths(schema=CATALOG.schema, prefix=""):
    for name, child in schema.get("properties", {}).items():
        yield prefix + name
        yield from setting_paths(child, f"{prefix}{name}.")
    if isinstance(child := schema.get("additionalProperties"), dict):
        yield from setting_paths(child, f"{prefix}NAME.")


def test_every_link_leads_to_a_file_and_a_heading():
    broken = []
    for page in PAGES:
        for link in links(page):
            name, _, anchor = link.partition("#")
            target = (page.parent / name).resolve() if name else page
            is_shipped = page.parent == ROOT or target.parent == page.parent  # a wheel has docs/ alone
            if "://" not in link and not (target.exists() and is_shipped and (not anchor or anchor in anchors(target))):
                broken.append((page.name, link))
    assert broken == []


def test_the_readme_lists_every_page():
    listed = (ROOT / "README.md").read_text("utf-8").partition("\n## Manual\n")[2]
    assert [page.name for page in PAGES[1:] if f"]({page.relative_to(ROOT).as_posix()})" not in listed] == []


def test_every_command_and_flag_exists():
    lines = [(page.name, line) for page in PAGES for line in command_lines(page)]
    assert len(lines) > 250
    assert [(*each, fault) for each in lines if (fault := fault_of(each[1]))] == []
    assert all(map(fault_of, ["sesion list", "session lst", "web halt", "session list --force", "--quiet"]))

    known = COMMON_FLAGS.union(*OWN_FLAGS.values())
    flags = {
        (page.stem, flag) for page in PAGES for span in spans(page) if span[:2] == "--" for flag in FLAG.findall(span)
    }
    assert sorted((page, flag) for page, flag in flags if flag not in {*known, *OTHERS_FLAGS.get(page, ())}) == []


def test_every_line_of_a_shell_block_parses():
    refused, count = [], 0
    for page in PAGES:
        for line in block_lines(page, "sh"):
            if line.startswith("mendcode ") and "[" not in line:
                count += 1
                try:
                    arguments.parse(CATALOG, shlex.split(line.partition(" > ")[0], comments=True)[1:], is_piped=False)
                except UsageError as error:
                    refused.append((page.name, line, str(error)))
    assert count > 80 and refused == []


def test_every_slash_command_exists():
    slash = CATALOG.terminal["slash"]
    known = {
        *slash,
        *CATALOG.terminal["retired"],
        *(alias for each in slash.values() for alias in each.get("aliases", ())),
    }
    known |= PATHS | {path.stem.replace("_", "-") for path in ROOT.glob("src/**/bundled_prompts/texts/*.md")}
    unknown = set()
    for page in PAGES:
        for text in [*spans(page), *block_lines(page, "", "text")]:
            if (name := re.match(r"/([a-z][a-z-]*)( |$)", text)) and name[1] not in known:
                unknown.add((page.stem, name[1]))
    assert sorted((page, name) for page, name in unknown if name not in OTHERS_SLASHES.get(page, ())) == []


def test_every_setting_and_variable_exists():
    paths = set(setting_paths())
    in_tables = [
        (page.name, span)
        for page in PAGES
        for heading, written in cells(page)
        for span in written
        if heading == "Setting" and re.fullmatch(r"[\w.]+", span)
    ]
    assert len(in_tables) > 100
    # A page or a row may leave out the group that it has named.
    assert [
        each for each in in_tables if not any(f".{path}".endswith(f".{each[1].lstrip('.')}") for path in paths)
    ] == []

    # In a sentence, a setting cannot be told from a method's field, so either must at least be a word of the source.
    files = [path for ending in ("py", "toml", "js") for path in ROOT.glob(f"src/mendcode/**/*.{ending}")]
    files += [ROOT / "install.sh", ROOT / "scripts/environment"]
    words = OTHERS_NAMES | set(re.findall(r"\w+", " ".join(path.read_text("utf-8") for path in files)))
    name = re.compile(r"\b(?:[a-z]+(?:[A-Z][a-z]+)+|MENDCODE_\w+)\b")
    named = {(page.name, word) for page in PAGES for span in spans(page) for word in name.findall(span)}
    assert sorted(each for each in named if each[1] not in words) == []


def test_the_references_leave_nothing_out():
    def named(topic):
        return {word for span in spans(ROOT / f"docs/{topic}.md") for word in re.findall(r"[/\w-]+", span)}

    assert {f"/{name}" for name in CATALOG.terminal["slash"]} - named("keys") == set()
    assert {words.split()[0] for words in CATALOG.commands if words} - named("commands") == set()
    written = {word for page in PAGES if page != GENERATED for word in re.findall(r"[\w-]+", page.read_text("utf-8"))}
    assert {name for words in CATALOG.commands for name in words.split()} - written == set()
    assert {flag for flag in COMMON_FLAGS.union(*OWN_FLAGS.values()) if flag[:2] == "--"} - written == set()
    assert set(CATALOG.schema["properties"]) - {"$schema"} - written == set()
