"""A terminal without its screen, attached to another machine."""

import asyncio
import contextlib
from collections import defaultdict
from collections.abc import Mapping, Sequence

from mendcode import __version__
from mendcode.api.client.terminal import Attachment, Remote, Shelf
from mendcode.api.ui.slots import View
from mendcode.client import slash
from mendcode.client.link import Host
from mendcode.client.remote.link import RemoteLink, read_only
from mendcode.client.remote.machine import Machine
from mendcode.client.remote.preferences import RemotePreferences
from mendcode.client.remote.shelves import PassingShelf
from mendcode.client.submissions import Delivery
from mendcode.client.workbench import Launch, Workbench
from mendcode.system.errors import UserError

_PATIENCE_SECONDS = 3
# By address and name. They outlast a terminal, so that signing in again keeps the history.
_shelves: defaultdict[tuple[str, str], PassingShelf] = defaultdict(PassingShelf)


class RemoteWorkbench(Workbench):
    daemon: RemoteLink
    remote: Remote

    def __init__(
        self, preferences: RemotePreferences, machine: Machine, views: Mapping[str, View], launch: Launch
    ) -> None:
        self._machine, self._name = machine, preferences.remote.name
        self._lost = f"The connection to {self._name} was lost. Reconnecting; what was finished is saved."
        self._unsent = ""  # the notice of a message that could not go
        self._is_away = False
        super().__init__(preferences, machine, views, launch)

    def _link_to(self, host: Host) -> RemoteLink:
        return RemoteLink(self._machine, self)

    async def submit(
        self,
        text: str,
        images: Sequence[Attachment] = (),
        delivery: Delivery = "steer",
        typed: str = "",
        *,
        completes: bool = False,
    ) -> None:
        if self.is_ready.is_set() and self.daemon.state != "connected":
            # A command that leaves this machine must not queue behind a message that waits for the network.
            parts = slash.split(text)
            if parts and (command := slash.named(parts[0], self.commands())) and not (command.off or command.is_prompt):
                self.spawn(self.run(text))
                return
            await self._require_connection()
        await super().submit(text, images, delivery, typed, completes=completes)

    async def _require_connection(self) -> None:
        """A message that went out by itself hours later would be a surprise, so it returns to the prompt."""
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self.daemon.connect_now(), _PATIENCE_SECONDS)
        if self.daemon.state != "connected":
            self.screen.withdraw(self._unsent)
            self._unsent = f"Not sent: {self._name} is out of reach. {self.daemon.obstacle}".rstrip()
            raise UserError(self._unsent)

    async def send(self, text: str, delivery: Delivery = "followUp", *, command: str | None = None) -> None:
        """An @path stays a name, which the agent reads over there."""
        self.require_control()
        await self.chat.send(text, self.submissions.in_hand.images, delivery, command=command)

    def require_control(self) -> None:
        if self.remote.is_read_only:
            raise read_only(self._name)

    def shelf(self, name: str) -> Shelf:
        return _shelves[self._machine.sign_in.address.url, name]

    def warnings(self) -> list[str]:
        return [*super().warnings(), *self._machine.warnings(__version__)]

    async def close(self) -> None:
        why = "Not confirmed; see the session before you send it again" if self.chat.is_sending else "Not sent"
        await super().close()
        self._leave_unsaved(why)
        self.failure = self.failure or self.daemon.refusal

    def connected(self, warnings: list[str]) -> None:
        if self._is_away:
            self._is_away = False
            self.screen.withdraw(self._lost)
            self.screen.withdraw(self._unsent)
            self.screen.notify(f"Connected to {self._name} again.", "success")
        super().connected(warnings)

    def disconnected(self, reason: str) -> None:
        if self.daemon.refusal:
            self.screen.withdraw(self._lost)
            self.screen.notify(str(self.daemon.refusal), "error")
            # An approval would stand in place of the prompt for ever.
            self.chat.state = self.chat.state._replace(started=None, calls={}, requests=(), background=(), children=())
        elif not (self._is_away or self._machine.refusal):
            self._is_away = True
            self.screen.notify(self._lost, "warning")
        self.surroundings.activity, self.surroundings.children = {}, {}
        self.screen.changed()

    def _try_settings(self) -> None:
        """Another machine has no say in this terminal's settings."""

    def _tell_of_offers(self) -> None:
        """Features are switched on over there."""

    async def _open_first(self) -> None:
        try:
            await super()._open_first()
        except UserError as error:
            if not (error.kind == "not_found" and self.launch.is_continued):
                raise
            await self.chat.describe()  # the new token is for another project
        if self.remote.is_read_only and not self.chat.id:  # an empty chat would be of no use
            here = {"cwd": str(self.chat.directory)}
            for where in (here, {}):
                if latest := await self.daemon.call("session.list", **where, limit=1, only="top"):
                    await self.chat.open(latest[0]["id"])
                    return

    async def _find_model(self) -> None:
        if not self.remote.is_read_only:
            self.screen.notify(f"On {self._name}: {self.chat.setup['problem']}", "error")
