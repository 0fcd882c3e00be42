import os
import stat
import subprocess

import pytest

from support.exchange import call
from support.product import OBEY_FILE_MODES


class Agent:
    """One session on a running daemon."""

    def __init__(self, product, client, folder=None):
        self.product, self.client, self.server = product, client, product.server
        self.folder = folder or product.project
        self.folder.mkdir(exist_ok=True)
        options = {"permissionMode": "full"}
        self.id = client.call("session.create", cwd=str(self.folder), options=options)["id"]
        client.call("session.subscribe", session=self.id, after=0)

    def elsewhere(self, name=None):
        """Another session, in a new project if one is named."""
        return Agent(self.product, self.product.connect(), self.product.root / name if name else self.folder)

    def start(self, *steps, text="go"):
        """A string is a shell command. A function runs between steps, and gives the next one."""
        self.server.script(*(self._reply(step) for step in steps))
        self.client.call("session.prompt", session=self.id, text=text, environment=self.product.environment)

    def _reply(self, step):
        if callable(step):
            return lambda _: self._reply(step())
        return call("shell", command=step) if isinstance(step, str) else step

    def turn(self, *steps, text="go"):
        self.start(*steps, text=text)
        assert self.client.until("turn.finished")["status"] == "completed"

    def undo(self, **request):
        return self.client.call("undo.apply", session=self.id, **request)

    def redo(self):
        return self.undo(redo=True)

    def preview(self, **request):
        return self.client.call("undo.preview", session=self.id, **request)

    def refusal(self, **request):
        return self.client.refusal("undo.apply", session=self.id, **request)

    def texts(self, kind):
        return [each["text"] for each in self.client.call("session.events", session=self.id, types=[kind])["events"]]

    def sh(self, script):
        """As the user, outside mendcode."""
        identity = {f"GIT_{who}_{what}": "a@b.c" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}
        environment = self.product.environment | identity
        subprocess.run(["sh", "-ec", script], cwd=self.folder, env=environment, check=True, capture_output=True)

    def read(self, name):
        return (self.folder / name).read_text()

    def state(self, inside=""):
        """Everything in the project but git's data, read without the product's code."""
        found, top = {}, os.fsencode(self.folder / inside)
        for folder, folders, names in os.walk(top):
            folders[:] = [name for name in folders if name != b".git"]
            for path in (os.path.join(folder, name) for name in folders + names):
                mode, content = os.lstat(path).st_mode, None
                if stat.S_ISREG(mode):
                    with open(path, "rb") as file:
                        content = file.read()
                found[os.path.relpath(path, top)] = oct(mode), os.readlink(path) if stat.S_ISLNK(mode) else content
        return found

    @staticmethod
    def left(outcome, part="conflicts"):
        return {each["path"]: each["reason"] for each in outcome[part]}


@pytest.fixture
def agent(product):
    product.configure(autoTitle=False)
    if os.getuid() == 0 and (setpriv := product.offer("setpriv")):  # so that modes bind the daemon as they do a user
        product.program = [setpriv, OBEY_FILE_MODES, *product.program]
    product.daemon()
    return Agent(product, product.connect())
