"""The transcriptions under way. No request waits for the whole of one, since a terminal could not quit meanwhile."""

import asyncio
from dataclasses import dataclass

from mendcode.features.voice.contract import Outcome
from mendcode.features.voice.transcribers import Transcriber
from mendcode.system.errors import UserError
from mendcode.system.text import printable, scrub

_WAIT_SECONDS = 1
_ABANDONED_SECONDS = 60  # without a question about it, its terminal has gone


@dataclass
class _Job:
    transcriber: Transcriber
    task: asyncio.Task[str]
    expiry: asyncio.TimerHandle


class Jobs:
    def __init__(self) -> None:
        self._jobs: dict[str, _Job] = {}

    def begin(self, name: str, transcriber: Transcriber, samples: bytes, language: str | None) -> Outcome:
        """A request that is repeated after a lost connection is not paid for twice."""
        if name not in self._jobs:
            task = asyncio.create_task(transcriber.transcribe(samples, language))
            task.add_done_callback(lambda _: task.cancelled() or task.exception())  # nobody may ask how it failed
            self._jobs[name] = _Job(transcriber, task, self._expiry(name))
        return {"doing": transcriber.doing}

    async def outcome(self, name: str) -> Outcome:
        if job := self._jobs.get(name):
            job.expiry.cancel()
            job.expiry = self._expiry(name)
            await asyncio.wait([job.task], timeout=_WAIT_SECONDS)
        if not job or job.task.cancelled():
            raise UserError("The transcription was given up: the daemon ended, or was out of reach for a minute.")
        if not job.task.done():
            return {"doing": job.transcriber.doing}
        return {"text": " ".join(printable(scrub(job.task.result())).split())}

    def drop(self, name: str) -> None:
        if job := self._jobs.pop(name, None):
            job.expiry.cancel()
            job.task.cancel()

    async def close(self) -> None:
        tasks = [job.task for job in self._jobs.values()]
        for name in list(self._jobs):
            self.drop(name)
        await asyncio.gather(*tasks, return_exceptions=True)

    def _expiry(self, name: str) -> asyncio.TimerHandle:
        return asyncio.get_running_loop().call_later(_ABANDONED_SECONDS, self.drop, name)
