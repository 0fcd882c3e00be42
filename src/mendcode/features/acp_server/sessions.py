"""Opening, listing and closing sessions. The editor's ids are the daemon's."""

import contextlib
import os
from datetime import UTC, datetime

from mendcode.api.client import CommandLine, UserError
from mendcode.api.client.following import Following
from mendcode.api.client.link import Link
from mendcode.features.acp_server import params
from mendcode.features.acp_server.choices import Choices
from mendcode.features.acp_server.conversation import Conversation
from mendcode.features.acp_server.editor import Editor, Json
from mendcode.features.acp_server.place import Place
from mendcode.protocol.events import Event
from mendcode.system.errors import NotFoundError, UsageError

_PAGE = 50
_UNSUPPORTED = ("additionalDirectories", "systemPrompt")


class Sessions:
    def __init__(self, command: CommandLine, link: Link, editor: Editor) -> None:
        self._command, self._link, self._editor = command, link, editor
        self._latest_cwd = command.caller()["cwd"]
        self.conversations: dict[str, Conversation] = {}
        self.following = Following(link, self._take, self._drop)

    def advance(self) -> bool:
        """Returns whether there may be more news."""
        is_busy = self.following.advance()
        for conversation in self.conversations.values():
            is_busy |= conversation.present()
        return is_busy

    def opened(self, session: str) -> Conversation:
        if session not in self.conversations:
            raise NotFoundError(f"The session {session[:64]!r} is not open. Use session/new, load or resume first.")
        return self.conversations[session]

    def require_model(self) -> None:
        """Where the editor last wanted a session, since a project may name its own model."""
        Place(self._command, self._link, self._latest_cwd).require_model()

    def new(self, given: params.NewSession) -> Json:
        _check_choices(given)
        self._latest_cwd = _directory(given["cwd"])
        (place := Place(self._command, self._link, self._latest_cwd)).require_model()
        session = place.call("session.create")
        return {"sessionId": session["id"], **self._open(session, given, replays=False)}

    def load(self, given: params.OldSession) -> Json:
        _check_choices(given)
        return self._open(self._stored(given["sessionId"]), given, replays=True)

    def resume(self, given: params.OldSession) -> Json:
        _check_choices(given)
        return self._open(self._stored(given["sessionId"]), given, replays=False)

    def options(self, given: params.Options) -> Json:
        place = Place(self._command, self._link, _directory(given["cwd"]))
        if name := given.get("sessionId"):
            place = self.conversations[name].place if name in self.conversations else place.of(self._stored(name))
        choices = Choices(place)
        choices.read(place.call("workspace.describe"))
        return choices.state()

    def page(self, given: params.ListSessions) -> Json:
        if (cursor := given.get("cursor")) and not cursor.partition(":")[0].isdigit():
            raise UsageError("`cursor` must be the `nextCursor` of an earlier page.")
        where = {"cwd": _directory(cwd)} if (cwd := given.get("cwd")) else {}
        # An editor makes a session whenever its panel opens. One without a title has had no message.
        used = (each for each in self._link.call("session.list", only="top", **where) if each["title"])
        # A cursor is a place in the order, so sessions that come or go between two pages shift nothing.
        found = {f"{each['updatedAt']:015}:{each['id']}": each for each in used}
        keys = sorted((key for key in found if not cursor or key < cursor), reverse=True)
        more = {"nextCursor": keys[_PAGE - 1]} if len(keys) > _PAGE else {}
        return {"sessions": [_listed(found[key]) for key in keys[:_PAGE]], **more}

    def close(self, given: params.InSession) -> Json:
        self.opened(given["sessionId"]).close()
        del self.conversations[given["sessionId"]]
        self.following.remove(given["sessionId"])
        return {}

    def delete(self, given: params.InSession) -> Json:
        if given["sessionId"] in self.conversations:
            self.close(given)
        with contextlib.suppress(NotFoundError):  # what is gone already is no failure
            self._link.call("session.delete", session=self._stored(given["sessionId"])["id"])
        return {}

    def set_title(self, given: params.SetTitle) -> Json:
        session = self._stored(given["sessionId"])["id"]
        return {"title": self._link.call("session.rename", session=session, title=given["title"])["title"]}

    def _stored(self, name: str) -> Json:
        """The daemon takes a prefix too, but the editor would not know the updates that came under the whole id."""
        try:
            session: Json = self._link.call("session.get", session=name)
        except UserError as error:
            raise NotFoundError(str(error)) if error.kind == "not_found" else error from None
        if session["id"] != name:
            raise NotFoundError(f"There is no session {name!r}. Give the whole id, {session['id']}.")
        return session

    def _open(self, session: Json, given: params.NewSession, *, replays: bool) -> Json:
        name, directory = session["id"], _directory(given["cwd"])
        known = self.conversations.get(name)
        place = known.place if known else Place(self._command, self._link, directory).of(session)
        warnings = place.offer_servers(given.get("mcpServers") or [])
        if directory != session["cwd"]:
            warnings.append(f"This session works in {session['cwd']}, not in {directory}.")
        if ignored := [each for each in _UNSUPPORTED if given.get(each)]:
            warnings.append(f"Not supported, and ignored: {', '.join(ignored)}.")
        conversation = known or Conversation(self._editor, self._link, place, session)
        state = conversation.open(given.get("configOptions") or [], warnings, replays=replays)
        if not known:
            self.conversations[name] = conversation
            self.following.add(name, conversation.last_seq)
        return state

    def _take(self, session: str, event: Event) -> None:
        self.conversations[session].take(event)

    def _drop(self, session: str, error: UserError | None) -> None:
        self.conversations.pop(session).close(error or NotFoundError("The session was deleted."))


def _directory(cwd: str) -> str:
    if not os.path.isabs(cwd):
        raise UsageError("`cwd` must be an absolute path.")
    try:
        return os.path.realpath(cwd)
    except ValueError:
        raise UsageError("`cwd` cannot hold a NUL character or half of a surrogate pair.") from None


def _check_choices(given: params.NewSession) -> None:
    names = [each["configId"] for each in given.get("configOptions") or ()]
    if len(set(names)) < len(names):
        raise UsageError("`configOptions` names an option twice. Give each once.")


def _listed(session: Json) -> Json:
    updated = datetime.fromtimestamp(session["updatedAt"] / 1000, UTC).isoformat(timespec="milliseconds")
    return {"sessionId": session["id"], "cwd": session["cwd"], "title": session["title"], "updatedAt": updated}
