"""A real git repository for a test."""

import shutil
import subprocess


class Repository:
    def __init__(self, root, home):
        self.root = root
        self.environment = {"HOME": str(home), "PATH": "/usr/bin:/bin", "GIT_CONFIG_NOSYSTEM": "1"}
        self.environment |= {f"GIT_{who}_NAME": "Ada" for who in ("AUTHOR", "COMMITTER")}
        self.environment |= {f"GIT_{who}_EMAIL": "ada@example.invalid" for who in ("AUTHOR", "COMMITTER")}
        root.mkdir(parents=True, exist_ok=True)
        self("init", "-q", "-b", "main")

    def __call__(self, *arguments, check=True):
        argv = [shutil.which("git"), *arguments]
        done = subprocess.run(argv, cwd=self.root, env=self.environment, capture_output=True)
        assert not (check and done.returncode), done.stderr
        return done.stdout.decode(errors="replace")

    def write(self, files):
        for name, content in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_bytes(content if isinstance(content, bytes) else content.encode())

    def commit(self, files=None, message="Change"):
        self.write(files or {})
        self("add", "-A")
        self("commit", "-q", "-m", message)
