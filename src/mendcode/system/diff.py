"""The diff that a person sees, made from the real bytes before and after."""

from collections.abc import Iterator

from mendcode.system.line_matcher import LineMatcher
from mendcode.system.text import clip

_CONTEXT = 3
_MAX_BYTES = 256 << 10


def unified_diff(name: str, before: bytes | None, after: bytes | None) -> tuple[str, int, int]:
    """The diff, and the numbers of lines added and removed."""
    head = [f"--- {'/dev/null' if before is None else name}", f"+++ {'/dev/null' if after is None else name}"]
    if b"\0" in (before or b"") + (after or b""):
        return "\n".join([*head, "Binary file changed\n"]), 0, 0
    body = list(_hunks(_lines(before), _lines(after)))
    added, removed = (sum(line.startswith(sign) for line in body) for sign in "+-")
    return clip("\n".join([*head, *body]) + "\n", _MAX_BYTES), added, removed


def _lines(data: bytes | None) -> list[str]:
    *lines, last = (data or b"").decode("utf-8-sig", "replace").split("\n")
    return [*lines, f"{last}\n\\ No newline at end of file"] if last else lines


def _hunks(old: list[str], new: list[str]) -> Iterator[str]:
    shortest = min(len(old), len(new))
    same_start = next((at for at in range(shortest) if old[at] != new[at]), shortest)
    same_end = next((at for at in range(shortest - same_start) if old[-1 - at] != new[-1 - at]), shortest - same_start)
    skipped, dropped = max(0, same_start - _CONTEXT), max(0, same_end - _CONTEXT)
    old, new = old[skipped : len(old) - dropped], new[skipped : len(new) - dropped]
    for group in LineMatcher(old, new).get_grouped_opcodes(_CONTEXT):
        (_, old_from, _, new_from, _), (_, _, old_to, _, new_to) = group[0], group[-1]
        yield f"@@ -{_range(skipped, old_from, old_to)} +{_range(skipped, new_from, new_to)} @@"
        for operation, old_start, old_end, new_start, new_end in group:
            yield from ((" " if operation == "equal" else "-") + line for line in old[old_start:old_end])
            yield from ("+" + line for line in new[new_start:new_end] if operation != "equal")


def _range(skipped: int, start: int, end: int) -> str:
    return f"{skipped + start + (end > start)},{end - start}"
