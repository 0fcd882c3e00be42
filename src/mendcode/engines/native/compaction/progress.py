"""Stopping a turn that fills its window with the same things again after every compaction."""

from mendcode.api.daemon import Log, TurnPaused

_MOST_WITHOUT_PROGRESS = 3
# Times, addresses and the names of saved output differ on every run.
_WITHOUT_NUMBERS = str.maketrans("", "", "0123456789abcdef")


class Progress:
    """Progress is a call, or a result of one, that this turn has not seen before."""

    def __init__(self, log: Log) -> None:
        self._log = log
        self._seen: set[int] = set()
        self._checked_to: int | None = None
        self._fruitless = 0

    async def check(self) -> None:
        """Call before each compaction."""
        if self._checked_to is None:
            self._checked_to = (await anext(self._log.newest("turn.started")))["seq"]
        known, arguments = len(self._seen), {}
        events = await self._log.read(self._checked_to, types=["assistant.message", "tool.finished"])
        for event in events:
            self._checked_to = event["seq"]
            if event["type"] == "assistant.message":
                arguments = {each["id"]: str(each["arguments"]) for each in event["blocks"] if each["type"] == "call"}
            else:
                result = event["text"].translate(_WITHOUT_NUMBERS)
                self._seen.add(hash((event["name"], arguments.get(event["call"]), result)))
        if arguments:
            self._fruitless = 0 if len(self._seen) > known else self._fruitless + 1
        if self._fruitless >= _MOST_WITHOUT_PROGRESS:
            raise TurnPaused(
                f"Paused: the context filled up {self._fruitless} times with calls that the model had already made. "
                "Give it a smaller part of the task, or choose a model with a larger window."
            )
