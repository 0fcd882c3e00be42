"""Write a long session straight into a store, and print its id: `fill_history.py DATA EVENTS`."""

import itertools
import random
import sys
from pathlib import Path

from mendcode.store import Store
from mendcode.system.data_directory import DataDirectory

chance = random.Random(0)
vocabulary = [chance.randbytes(chance.randint(1, 4)).hex() for _ in range(5000)]


def words(count: int) -> str:
    return " ".join(chance.choices(vocabulary, k=count))


def turns():
    """Each has three tool calls, whose results are of about 0.1, 1 and 4 KB, and an answer of about 0.5 KB."""
    usage = {"inputTokens": 12000, "outputTokens": 150}
    while True:
        yield {"type": "turn.started"}
        yield {"type": "user.message", "input": "0", "text": words(15)}
        for size in (15, 170, 700):
            call = {
                "type": "call",
                "id": chance.randbytes(5).hex()[:9],
                "name": "read",
                "arguments": {"path": words(1)},
            }
            yield {"type": "assistant.message", "model": "lab/m", "blocks": [call], "stop": "end", "usage": usage}
            yield {
                "type": "tool.finished",
                "call": call["id"],
                "name": "read",
                "summary": words(1),
                "text": words(size),
            }
        answer = {"type": "text", "text": words(80)}
        yield {"type": "assistant.message", "model": "lab/m", "blocks": [answer], "stop": "end", "usage": usage}
        yield {"type": "turn.finished", "status": "completed", "usage": usage}


data = DataDirectory(Path(sys.argv[1]))
data.prepare()
store = Store(data.database)
record = store.sessions.create(str(data.root), "History")
for event in itertools.islice(turns(), int(sys.argv[2])):
    store.events.append(record.key, event)
store.close()
print(record.id)
