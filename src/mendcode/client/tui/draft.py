"""The unsent message: the editor's text, and the pastes and images that its placeholders stand for."""

import itertools
import re
from collections.abc import Callable
from pathlib import Path
from urllib.parse import unquote

from mendcode.api.client.terminal import Attachment
from mendcode.client.tui.editor import TOKEN, Editor, cleaned
from mendcode.protocol.limits import MAX_PROMPT_BYTES
from mendcode.system.errors import UsageError
from mendcode.system.files import read_limited
from mendcode.system.images import MAX_SOURCE_BYTES, is_image
from mendcode.system.mentioned import IMAGE_SUFFIXES
from mendcode.system.text import byte_size, counted

IMAGE = re.compile(r"\[Image #\d+\]")
_FOLD_LINES, _FOLD_CHARACTERS = 10, 1000
_KEPT = 20  # placeholders that are no longer in the text, which undo or the history may bring back


class Draft:
    def __init__(self, as_message: Callable[[str], str]) -> None:
        self._as_message = as_message
        self.editor = Editor(is_multiline=True)
        self._folded: dict[str, str | Attachment] = {}
        self._numbers = itertools.count(1)

    @property
    def text(self) -> str:
        """With its pastes written out. One that comes first cannot make it a command."""
        text = TOKEN.sub(lambda m: held if isinstance(held := self._folded.get(m[0]), str) else m[0], self.editor.text)
        return self._as_message(text) if TOKEN.match(self.editor.text) else text

    @property
    def lost_image(self) -> str | None:
        return next((token for token in IMAGE.findall(self.editor.text) if token not in self._folded), None)

    @property
    def images(self) -> list[Attachment]:
        held = (self._folded.get(token) for token in dict.fromkeys(TOKEN.findall(self.editor.text)))
        return [each for each in held if isinstance(each, tuple)]

    @property
    def has_folded_paste(self) -> bool:
        return any(isinstance(self._folded.get(token), str) for token in TOKEN.findall(self.editor.text))

    def set(self, text: str) -> None:
        """A paste that was folded when it left the prompt comes back folded."""
        shown = text = cleaned(text)
        for token, held in reversed(self._folded.items()):
            if isinstance(held, str) and held.strip():
                shown = shown.replace(held, token)
                shown = shown.removesuffix(held.rstrip()) + token if shown.endswith(held.rstrip()) else shown
        self.editor.set(self._fold(text.removeprefix(" ")) if len(shown) > 10 * _FOLD_CHARACTERS else shown)

    def paste(self, text: str) -> None:
        if len(text) > MAX_PROMPT_BYTES or len((self.text + text).encode(errors="replace")) > MAX_PROMPT_BYTES:
            raise UsageError(
                f"That paste would make the prompt larger than {byte_size(MAX_PROMPT_BYTES)}. "
                "Save it to a file and name that; the model will read the parts it needs."
            )
        text = cleaned(text)
        if image := _dropped_image(text):
            self.attach(image)
        elif text.count("\n") >= _FOLD_LINES or len(text) > _FOLD_CHARACTERS:
            self.editor.insert(self._fold(text))
        else:
            self.editor.insert(self._as_message(text) if "\n" in text.strip() and not self.editor.cursor else text)

    def add_words(self, text: str) -> None:
        editor, text = self.editor, cleaned(text)
        before, after = editor.text[: editor.cursor][-1:], editor.text[editor.cursor :][:1]
        text = " " * bool(before.strip()) + text if before else self._as_message(text)
        editor.insert(text if after.strip() in ".,;:!?)" else f"{text} ")

    def attach(self, file: Attachment) -> None:
        self.editor.insert(self._hold(f"[Image #{next(self._numbers)}]", file) + " ")

    def unfold(self) -> None:
        editor = self.editor
        pastes = [match for match in TOKEN.finditer(editor.text) if isinstance(self._folded.get(match[0]), str)]
        if not pastes:
            raise UsageError("The prompt has no folded paste.")
        nearest = min(pastes, key=lambda match: min(abs(edge - editor.cursor) for edge in match.span()))
        text = str(self._folded[nearest[0]])
        editor.replace(*nearest.span(), text if nearest.start() else self._as_message(text))

    def _fold(self, text: str) -> str:
        lines = text.rstrip("\n").count("\n") + 1
        size = counted(lines, "line") if lines > 1 else counted(len(text), "character")
        return self._hold(f"[Pasted #{next(self._numbers)}: {size}]", text)

    def _hold(self, token: str, content: str | Attachment) -> str:
        for unused in [old for old in self._folded if old not in self.editor.text][:-_KEPT]:
            del self._folded[unused]
        self._folded[token] = content
        return token


def _dropped_image(text: str) -> Attachment | None:
    """Terminals paste the path of a file that is dragged onto them: quoted, escaped or as a URL."""
    name = text.strip().strip("'\"")
    name = unquote(name.removeprefix("file://")) if name.startswith("file://") else name.replace("\\ ", " ")
    if len(name) < 1000 and name.startswith("/") and name.lower().endswith(IMAGE_SUFFIXES) and Path(name).is_file():
        data = read_limited(Path(name), MAX_SOURCE_BYTES)
        return (Path(name).name, data) if is_image(data) else None
    return None
