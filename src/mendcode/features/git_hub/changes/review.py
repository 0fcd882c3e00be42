"""What is being reviewed, and what can be done with it, in either screen."""

import asyncio
from typing import Any

from mendcode.api.client.dialogs import Input, Picker
from mendcode.api.ui import diff
from mendcode.api.ui.rows import Row, Span, text_of
from mendcode.api.ui.slots import Choice, Room
from mendcode.features.git_hub.changes import order
from mendcode.features.git_hub.changes.comments import Comment, Comments
from mendcode.features.git_hub.changes.document import Document
from mendcode.features.git_hub.changes.file_list import size_of
from mendcode.features.git_hub.changes.shapes import File, Listing, Scope
from mendcode.features.git_hub.hub import Hub
from mendcode.system.errors import UserError
from mendcode.system.text import counted, one_line

SCOPES: dict[Scope, str] = {"tree": "Working tree", "session": "This session", "turn": "Last turn", "branch": "Branch"}
_NOTHING = {
    "tree": "Nothing has changed since the last commit.",
    "session": "This session has changed no file.",
    "turn": "No turn of this session has changed a file.",
    "branch": "This branch does not differ from its base.",
}
_STAGED = {
    "no": "",
    "goes": " Its staged copy is taken back too.",
    "stays": " The staged copy differs, so it stays and would still be committed. `git restore --staged` unstages it.",
}
_PREVIEWED = 8  # lines of a hunk that is about to be reverted


class Review:
    def __init__(self, hub: Hub, scope: Scope, base: str) -> None:
        self._hub, self._screen, self._base = hub, hub.terminal.screen, base
        self.scope = scope
        self.listing = Listing(against="", files=[], more=0)
        self.files: list[File] = []  # in the order shown
        self.absence = ""  # why there are none
        self.is_ordered = False
        self.comments = Comments(hub.terminal)

    @property
    def offers_order(self) -> bool:
        return any(each.id == "review_order" and each.on for each in self._hub.terminal.settings.features())

    async def load(self) -> None:
        scope = self.scope
        try:
            listing, absence = await self._call("changes", base=self._base), _NOTHING[scope]
        except UserError as error:
            listing, absence = Listing(against="", files=[], more=0), str(error)
        if scope == self.scope:
            self.listing, self.absence = listing, absence
            self.set_order(self.is_ordered)

    def set_order(self, is_ordered: bool) -> None:
        self.is_ordered, files = is_ordered, self.listing["files"]
        self.files = order.suggested(files) if is_ordered else files

    async def document(self, file: File, context: int) -> Document:
        found = await self._call("diff", file=file, context=context)
        return await asyncio.to_thread(Document, file, found, context)

    def choices(self, *, is_ordered: bool) -> list[Choice]:
        return [
            Choice(
                each["path"], each["path"], each["state"], text_of(size_of(each)).strip(),
                order.GROUPS[order.group_of(each["path"])] * is_ordered,
            )
            for each in (order.suggested(self.files) if is_ordered else self.files)
        ]  # fmt: skip

    async def revert(self, document: Document, hunk: int) -> None:
        file, found, scope = document.file, document.diff, self.scope
        if found["refusal"]:
            raise UserError(found["refusal"])
        verb, what = (
            ("Delete", "the file") if not file["oldId"] else ("Revert", "this hunk" if found["hunks"] else "it")
        )
        verb, what = ("Restore", "the file") if file["state"] == "deleted" else (verb, what)
        about = "It comes back as it was." if verb == "Restore" else "This cannot be undone."
        asked = {"scope": scope, "file": file, "context": document.context, "version": found["version"], "hunk": hunk}
        staged = (await self._call("planRevert", **asked))["staged"]
        about += _STAGED[staged]
        choices = [Choice("Leave it", False), Choice(f"{verb} {what}", True)]
        picker = Picker(
            f"{verb} {what}{' in' if what == 'this hunk' else ':'} {file['path']}?", choices, about, query=None,
            preview=lambda _, room: _changed_rows(document, hunk, room),
        )  # fmt: skip
        if (picked := await self._screen.pick(picker)) and picked.value:
            if staged == "goes":
                await self._hub.terminal.chat.require()
            stays = (await self._call("revert", **asked))["staged"] == "stays"
            done = f"{verb.removesuffix('e')}ed {what.replace('this', 'the')}: {file['path']}"
            self._screen.notify(done + ". Its staged copy stays." * stays, "warning" if stays else "success")

    async def comment(self, comment: Comment) -> None:
        if not comment.id:
            self.comments.check_room()
        about = "Empty it to remove it." if comment.id and not self._screen.is_plain else one_line(comment.quote, 200)
        text = await self._screen.ask(Input(f"Comment on {comment.place}", about, comment.text, is_multiline=True))
        if text is not None:
            await self.comments.save(comment._replace(text=text.strip()))

    async def send(self, comments: list[Comment]) -> bool:
        """After showing them, and letting the user remove some."""
        while comments:
            choices = [Choice(each.place, each, one_line(each.text, 200)) for each in comments]
            title = f"Send {counted(len(comments), 'comment')} to the agent, as one message"
            keys = {"enter": "send all", "ctrl+d": "remove one"}
            about = "Any number sends them all." * self._screen.is_plain
            if not (picked := await self._screen.pick(Picker(title, choices, about, query=None, keys=keys))):
                return False
            if picked.key == "enter":
                await self.comments.send(comments)
                return True
            if picked.value:
                await self.comments.save(picked.value._replace(text=""))
                comments = [each for each in comments if each != picked.value]
        return False

    async def _call(self, name: str, **params: Any) -> Any:
        method = f"git.session.{name}" if self._hub.terminal.chat.id else f"git.{name}"
        return await self._hub.call(method, **{"scope": self.scope, **params})


def _changed_rows(document: Document, hunk: int, room: Room) -> list[Row]:
    lines = [each.line for each in document.unified if each.hunk == hunk and each.line is not None]
    changed = [at for at in lines if document.lines[at].kind != " "]
    rows = [
        next(diff.line_rows(document.lines[at], document.spans(at), room.width, document.digits))
        for at in changed[:_PREVIEWED]
    ]
    more = len(changed) - len(rows)
    return rows + [(Span(f"and {counted(more, 'more line')}", "muted"),)] * bool(more)
