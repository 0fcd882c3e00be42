"""From one version to another. The caller holds the install's lock; until the switch, the old version is untouched."""

import contextlib
import hashlib
import os
import tempfile
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from mendcode import __version__
from mendcode.system.data_directory import DataDirectory
from mendcode.system.errors import NotFoundError, UserError, explain
from mendcode.system.installer import environment as environments
from mendcode.system.installer import presence
from mendcode.system.installer.layout import Choices, Installation, Version
from mendcode.system.installer.programs import run
from mendcode.system.installer.signature import Signer
from mendcode.system.installer.source import CONSTRAINTS, Source
from mendcode.system.installer.tags import Tag, newest, parse_channel
from mendcode.system.lock import DirectoryLock


class Target(NamedTuple):
    choices: Choices
    tag: Tag  # what should be current
    latest: Tag  # the channel's newest, or the exact one that was asked for


class Steps(NamedTuple):
    installation: Installation
    data: DataDirectory
    environment: Mapping[str, str]
    tell: Callable[[str], None]
    is_forced: bool

    def find(self, choices: Choices, channel: str | None) -> Target:
        """A version goes back only when it is named, or on leaving its channel."""
        source, current = Source(choices.source), self.installation.current()
        channel = channel or self.environment.get("MENDCODE_CHANNEL")
        choices = choices._replace(source=source.location, channel=parse_channel(channel or choices.channel))
        if exact := self.environment.get("MENDCODE_VERSION"):
            if (tag := Tag.parse(exact)) not in (tags := source.tags()):
                listed = ", ".join(map(str, sorted(tags, reverse=True)[:5])) or "none"
                raise NotFoundError(f"{source.location} has no release {tag}. Its newest are: {listed}.")
            return Target(choices if channel or current else choices._replace(channel=tag.channel), tag, tag)
        latest = source.latest(choices.channel)
        installed = [Tag.parse(current.tag)] if current and not current.checkout else []
        return Target(
            choices, newest([latest, *installed], choices.channel if channel else "nightly") or latest, latest
        )

    def install_release(self, choices: Choices, tag: Tag) -> Version:
        signer = Signer.choose(choices.key, choices.identity, choices.requires_signature, self.environment)
        self.installation.prune()
        with self._old_version_stays(), tempfile.TemporaryDirectory(prefix="mendcode-") as scratch:
            self.tell(f"Downloading {tag} from {choices.source}")
            self.tell(Source(choices.source).download(tag, Path(scratch), signer))
            wheel = Path(scratch, tag.wheel)
            sha256 = hashlib.sha256(wheel.read_bytes()).hexdigest()
            version = self._kept(sha256) or self._build(tag, wheel, Path(scratch, CONSTRAINTS), sha256=sha256)
            self._check_database(version)
        return self._switch(version, choices._replace(key=signer.key, requires_signature=signer.is_required))

    def install_checkout(self, choices: Choices, checkout: Path) -> Version:
        if Signer.choose("", "", False, self.environment).is_required:
            raise UserError("MENDCODE_REQUIRE_SIGNATURE=1 asks for a signature, and a checkout has none.")
        self.installation.prune()
        with self._old_version_stays():
            version = self._build(Tag.parse(__version__), checkout, checkout / CONSTRAINTS, checkout=str(checkout))
            self._check_database(version)
        return self._switch(version, choices)

    def roll_back(self) -> Version:
        if not (previous := self.installation.previous()):
            raise NotFoundError(
                "There is no previous version to go back to. The installer takes a release's tag in MENDCODE_VERSION."
            )
        environments.try_out(previous.folder, Tag.parse(previous.tag).version, self.environment)
        self._check_database(previous)
        return self._switch(previous, self.installation.choices())

    def hand_over(self, version: Version) -> str:
        """The new version replaces a running daemon, without ending a turn. Returns what it said, if one runs."""
        if not DirectoryLock(self.data.lock).is_held():
            return ""
        try:
            return self.run(version, "daemon", "handover")
        except UserError as error:
            return f"{error}\nRun `mendcode daemon restart` when the daemon's work has ended."

    def run(self, version: Version, *words: str) -> str:
        argv = [version.program, *words, "--dir", str(self.data.root)]
        return run(argv, self.environment, version.folder, f"`mendcode {' '.join(words)}` failed")

    def _kept(self, sha256: str) -> Version | None:
        """An environment of the same wheel, if it still works: the system's Python may have been replaced."""
        for version in filter(None, (self.installation.current(), self.installation.previous())):
            if version.sha256 == sha256:
                with contextlib.suppress(UserError):
                    environments.try_out(version.folder, Tag.parse(version.tag).version, self.environment)
                    return version
        return None

    def _build(
        self, tag: Tag, requirement: Path, constraints: Path, *, checkout: str = "", sha256: str = ""
    ) -> Version:
        folder = self.installation.versions / str(tag)
        if checkout or os.path.lexists(folder):
            folder = folder.with_name(f"{tag}-{os.urandom(3).hex()}")
        self.tell(f"Installing {checkout or tag} and its dependencies")
        presence.claim(folder)
        environments.fill(folder, requirement, self.installation.choices().extras, constraints, self.environment)
        return Version(folder, str(tag), checkout, sha256, environments.try_out(folder, tag.version, self.environment))

    def _check_database(self, version: Version) -> None:
        current = self.installation.current()
        if self.is_forced or not current or version.database_format >= current.database_format:
            return
        found = environments.database_format(self.data.database)
        # An encrypted one is taken to be as new as the current version makes it.
        if (found := current.database_format if found is None else found) > version.database_format:
            raise UserError(
                f"{version.tag} could not open your sessions: {self.data.database} has format {found}, and it reads "
                f"up to {version.database_format}. Restore a backup from before the upgrade, or add --force to go "
                "back anyway and use another data directory."
            )

    def _switch(self, version: Version, choices: Choices) -> Version:
        self.installation.remember(choices)
        self.installation.switch(version)
        self.installation.prune()
        return version

    @contextlib.contextmanager
    def _old_version_stays(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            self.installation.prune()
            if not isinstance(error, UserError | OSError):
                raise
            current = self.installation.current()
            outcome = f"You still have {current.tag}." if current else "Nothing was installed."
            raise UserError(f"{explain(error) if isinstance(error, OSError) else error}\n{outcome}") from None
