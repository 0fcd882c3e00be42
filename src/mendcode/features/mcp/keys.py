"""Where people put keys in a server's entry: in a value, after an option, in an address, or in JSON within those."""

import re
from collections.abc import Iterator, Sequence

from mendcode.system.secrets import MASK, is_maskable, looks_random, replaced, seems_secret

_NAMED_AS_KEY = re.compile(r"(?i)secret|passw|(key|token|pass(phrase)?|pwd|authorization|cookie|(\b|_)pat)\Z")
_SCHEME = r"(?i:(?:bearer|basic|token) +)?"
_OPTION = re.compile(r"([\w-]+)(?:=|: ?)(?!//)")
_PAIR = re.compile(rf"""(?<![\w-])([\w-]+)["']? ?[=:] ?["']?(?!//)(?={_SCHEME}([^\s"'&,;]+))""")
_PASSWORD = re.compile(r"://[^/\s:@]*:([^/\s]+)@")
_QUERY = re.compile(r"[?&][\w.-]+=([^&\s]+)")
_PATH_PART = re.compile(r"(?<=[^/]/)[\w=-]{24,}")  # hosted servers often have the account's key there
_PLACE = re.compile(r"(?![A-Za-z0-9+/=]{40,}\Z)[/~.]|[A-Za-z]:\\|\w+://[^@]*\Z")  # base64 may start with a slash
_REFERENCE = re.compile(r"\$\{[\w:]+\}|\{(env|file):[^}]*\}")


def keys_in(name: str, text: str) -> Iterator[str]:
    """To mask in what a server says. The model must keep the word in PINECONE_INDEX or after --auth-mode."""
    for label, start, end in _suspects(name, text):
        value = text[start:end]
        is_key = _NAMED_AS_KEY.search(label) or (looks_random(value) and re.search(r"\d", value))
        if is_key and is_maskable(label, value) and not _PLACE.match(value):
            yield value


def without_keys(name: str, text: str) -> str:
    """To show, where hiding too much does no harm."""
    spans: list[tuple[int, int, str]] = []
    found = [*(each[1:] for each in _suspects(name, text)), *(value.span(1) for value in _QUERY.finditer(text))]
    for start, end in sorted(found, key=lambda span: (span[0], -span[1])):
        if not (spans and start < spans[-1][1]) and not _REFERENCE.fullmatch(text, start, end):
            spans.append((start, end, MASK))
    return replaced(text, spans)


def with_options(words: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each word of a command, after the option whose value it may be."""
    for before, word in zip(("", *words), words, strict=False):
        yield before if re.fullmatch(r"--?[\w-]+", before) and not word.startswith("-") else "", word


def _suspects(name: str, text: str) -> Iterator[tuple[str, int, int]]:
    """Each one's label, start and end. They may overlap."""
    for label, at in [(name, 0), *([(option[1], option.end())] if (option := _OPTION.match(text)) else [])]:
        if _is_suspect(label) and (value := re.compile(rf"(?s){_SCHEME}(.+)").match(text, at)):
            yield label, *value.span(1)
    yield from ((pair[1], *pair.span(2)) for pair in _PAIR.finditer(text) if _is_suspect(pair[1]))
    yield from (("password", *found.span(1)) for found in _PASSWORD.finditer(text))
    if re.match(r"https?://|\$\{", text):
        yield from (("", *part.span()) for part in _PATH_PART.finditer(text))


def _is_suspect(name: str) -> bool:
    return bool(seems_secret(name, "") or _NAMED_AS_KEY.search(name))
