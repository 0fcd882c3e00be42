"""`python -m … DATA PROJECT [IGNORE_FILE]` answers questions until its input ends."""

import contextlib
import gc
import sys
import time
from pathlib import Path
from typing import Any

import apsw

from mendcode.features.codegraph.index.questions import Questions
from mendcode.features.codegraph.index.store import discard, location
from mendcode.system.encrypted import explain_failure
from mendcode.system.errors import UserError
from mendcode.system.serving import announce, serve

_QUIET_SECONDS = 0.25  # between two reports of progress, and before the first


class _Server:
    def __init__(self, data: Path, project: Path, user_ignores: Path | None = None) -> None:
        self._places = data, project, user_ignores
        self._questions: Questions | None = None
        self._reported = 0.0

    def answer(self, request: dict[str, Any]) -> Any:
        self._reported = time.monotonic()
        try:
            try:
                return self._ask(request)
            except (apsw.CorruptError, apsw.NotADBError):
                discard(location(*self._places[:2]))
                return self._ask(request)
        except (apsw.Error, OSError) as error:
            why = explain_failure(error)
            raise UserError(f"The code graph in {self._places[0]} could not be updated: {why}.") from None

    def _ask(self, request: dict[str, Any]) -> Any:
        questions = self._questions = self._questions or Questions(*self._places, self._report)
        try:
            return questions.answer(**request)
        except UserError:
            raise
        except Exception:  # what is in memory may be ahead of what was stored
            self._questions = None
            questions.index.tree.close()
            questions.store.sql.close(True)
            raise

    def tidy(self) -> None:
        """What would otherwise pause some later answer."""
        with contextlib.suppress(apsw.Error):  # the next question reports it
            if self._questions:
                self._questions.tidy()
        gc.collect(0)

    def _report(self, share: float) -> None:
        if (now := time.monotonic()) > self._reported + _QUIET_SECONDS:
            self._reported = now
            announce({"done": round(share, 3)})


if __name__ == "__main__":
    gc.disable()
    server = _Server(*map(Path, sys.argv[1:]))
    serve(server.answer, server.tidy)
