import os
import shutil
from pathlib import Path

import pytest

from mendcode.api.daemon import Effects, Workspace
from mendcode.daemon.permissions import decide
from mendcode.daemon.rules import Rules
from mendcode.loader.catalog import Catalog

UNDO_ADVICE = Catalog.read().features["undo"]["advice"]
FILES = {
    "README.md": "# App v1\n",
    "Makefile": "test:\n\ttrue\n",
    "package.json": '{"name": "app", "scripts": {}}\n',
    "pyproject.toml": "[tool.pytest]\n",
    "data.csv": "a,b\n1,2\n",
    "app.log": "error: x\n",
    ".gitignore": "build/\n",
    ".env.example": "KEY=\n",
    "src/app.py": "import os\n\n\ndef main():\n    pass  # TODO\n",
    "src/util.py": "def helper():\n    return 1\n",
    "tests/test_app.py": "assert True\n",
    "docs/index.md": "Docs\n",
    "docs/user guide.md": "Guide\n",
}


class Lab:
    """A small project, and decisions on calls in it. Nothing is run."""

    def __init__(self, root):
        self.root = root
        self.project, self.home, self.data = root / "project", root / "home", root / "data"
        self.scratch = self.data / "scratch" / "one"
        for folder in (self.project / ".git", self.home, self.scratch):
            folder.mkdir(parents=True)
        for name, content in FILES.items():
            self.write(name, content)
        self.environment = {"HOME": str(self.home), "PATH": f"{os.path.dirname(shutil.which('git'))}:/usr/bin:/bin"}

    def write(self, name, content=""):
        path = self.project / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content)
        return path

    def workspace(self, mode="smart", trusted=True, allow=(), ask=(), deny=(), env=None):
        settings = {"permissionMode": mode, "permissions": {"allow": allow, "ask": ask, "deny": deny}}
        return Workspace(
            directory=self.project,
            project=self.project,
            data=self.data,
            settings=settings,
            features=frozenset(),
            advice=UNDO_ADVICE,
            environment=self.environment | (env or {}),
            umask=0o022,
            withheld=frozenset(),
            own_settings=settings,
            base_settings=settings,
            settings_files=(self.data / "mendcode.json",),
            is_trusted=trusted,
        )

    def decide(self, call, tool="shell", confined=False, **options):
        effects = Effects(command=call, is_confined=confined) if isinstance(call, str) else call
        workspace = self.workspace(**options)
        return decide(tool, effects, workspace, Rules(workspace), self.scratch)

    def unexpected(self, verdict, commands, **options):
        """The commands that get another verdict."""
        decisions = {command: self.decide(command, **options) for command in commands}
        return {command: decision for command, decision in decisions.items() if decision.verdict != verdict}

    @staticmethod
    def table(name):
        lines = (Path(__file__).parent / name).read_text().split("\n")
        return [line.replace("⏎", "\n").replace("␍", "\r") for line in lines if line and not line.startswith("#")]


@pytest.fixture
def lab(tmp_path):
    return Lab(tmp_path.resolve())
