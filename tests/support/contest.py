"""Models that answer the same prompt differently. Each is known by its id."""

from collections import defaultdict, deque

from support.repository import Repository

LINES = "".join(f"line {number}\n" for number in range(1, 21))


class Contest:
    def __init__(self, product):
        self.scripts, self.product = defaultdict(deque), product
        self.git = Repository(product.project, product.home)
        self.git.commit({"a.txt": LINES, "old.txt": "moves\n" * 9, "run.sh": "true\n", "locked/b.txt": "b\n"})
        product.server.fallback = self._answer
        prices = {"chat/one": {"price": {"input": 1000, "output": 1000}}}
        product.configure(tierOverrides={"fanout": True}, permissionMode="full", modelProfiles=prices)

    def script(self, model, *replies):
        self.scripts[model].extend(replies)

    def leftovers(self):
        folder = self.product.root / "project.worktrees"
        return [*self.git("branch", "--list", "mendcode/*").split(), *(folder.iterdir() if folder.is_dir() else ())]

    def _answer(self, request):
        return self.scripts[request.model].popleft() if self.scripts[request.model] else f"{request.model} is done."
