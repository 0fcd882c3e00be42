"""Running a verifier's reproduction. It runs the change's code, and what it prints may be published.

So unlike the agent's sandbox, which may read nearly everything, this one sees only the clone and the system's programs.
"""

import os
import tempfile
from pathlib import Path

import anyio
import anyio.to_thread

from mendcode.api.daemon import Context, UserError, Workspace
from mendcode.features.pr_review.contract import Proof
from mendcode.features.pr_review.tree import Tree
from mendcode.system import sandbox
from mendcode.system.areas import expanded
from mendcode.system.git import unspelled
from mendcode.system.paths import real, without_project
from mendcode.system.text import clip, printable

# What programs need in order to start. The rest of /etc may have keys and passwords.
_OF_ETC = ("alternatives", "ld.so.*", "localtime", "passwd", "group", "java*", "python3*", "ssl/openssl.cnf")
_MOST_OUTPUT, _SHOWN_BYTES = 1 << 20, 4000
_LIMITS = "ulimit -c 0; ulimit -f 262144"  # 128 MiB, in blocks of 512 bytes


async def require_sandbox(workspace: Workspace) -> str:
    program = sandbox.backend(workspace.environment, [workspace.project])
    if problem := await anyio.to_thread.run_sync(sandbox.problem, program):
        raise UserError(f"Proving a finding needs the OS sandbox. {problem}")
    return str(program)


class Prover:
    def __init__(self, context: Context, tree: Tree, program: str) -> None:
        self._context, self._tree, self._program = context, tree, program
        self._path = without_project(context.workspace.environment, context.workspace.project).get("PATH", os.defpath)

    async def run(self, script: str) -> Proof:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            scratch = real(folder)
            policy = await anyio.to_thread.run_sync(self._policy, scratch)
            start = await anyio.to_thread.run_sync(sandbox.wrapper, self._program, policy, self._tree.clone.root)
            output, status = await self._confined([*start, "/bin/sh", "-c", f"{_LIMITS}\n{script}"], scratch)
        mask = self._context.mask
        text = printable(mask(output.decode(errors="replace")))
        text = text.replace(f"{self._tree.clone.root}{os.sep}", "").replace(str(self._tree.clone.root), ".")
        return Proof(script=mask(script), output=clip(text, _SHOWN_BYTES), exitCode=status)

    async def _confined(self, argv: list[str], scratch: Path) -> tuple[bytearray, int | None]:
        context, output = self._context, bytearray()
        own = {"PATH": self._path, "HOME": str(scratch), "TMPDIR": str(scratch), "LANG": "C.UTF-8"}
        variables: dict[str, str | None] = {**dict.fromkeys(context.variables()), **own}

        def keep(data: bytes) -> None:
            output.extend(data)
            del output[_MOST_OUTPUT:-_MOST_OUTPUT]

        child = context.spawn(argv, keep, directory=self._tree.clone.root, variables=variables)
        try:
            with anyio.move_on_after(context.workspace.settings["prReview"]["proveSeconds"]):
                return output, await child.wait()
            return output, None
        finally:
            await child.stop()

    def _policy(self, scratch: Path) -> sandbox.Policy:
        workspace, root = self._context.workspace, self._tree.clone.root
        home = workspace.environment.get("HOME")
        private = [real(home or Path.home()), real(workspace.data), workspace.project]
        folders = [real(each) for each in self._path.split(os.pathsep) if os.path.isabs(each)]
        programs = [each for each in folders if not any(path.is_relative_to(each) for path in private)]
        opened = [expanded(each, home) for each in workspace.settings["prReview"]["provePaths"]]
        configuration = [path for pattern in _OF_ETC for path in real("/etc").glob(pattern)]
        rest = sandbox.apart_from_system()
        withheld = [root / unspelled(path) for path in self._tree.clone.files if not self._tree.may_read(path)]
        return sandbox.Policy(
            writable=[scratch],
            read_only=[root, *programs, *opened, *configuration],
            hidden=[*rest, *(each for each in private if each != Path("/")), root / ".git", *withheld],
            shows_tmp=False,
        )
