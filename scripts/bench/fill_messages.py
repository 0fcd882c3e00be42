"""Write a long conversation in Markdown straight into a store, and print its id.

fill_messages.py DATA PROJECT MESSAGES [CHANGED FILES]
"""

import sys
from pathlib import Path

from mendcode.store import Store
from mendcode.system.data_directory import DataDirectory

ANSWER = """## Answer {n}

The **parser** reads each `token` once and keeps a *small* stack, so file {n} costs no more per line than a short one.

- the first point of part {n}, with `inline code`
- the second point, which is a little longer than the first

```python
def step_{n}(items: list[int]) -> int:
    return sum(item * {n} for item in items if item > 0)  # weighted
```

| Name | Count | Note |
|---|---|---|
| alpha | {n} | the first row |
| beta | 42 | the second row |
"""

data = DataDirectory(Path(sys.argv[1]))
data.prepare()
store = Store(data.database)
record = store.sessions.create(sys.argv[2], "History")
usage = {"inputTokens": 12000, "outputTokens": 150}
for n in range(int(sys.argv[4]) if sys.argv[4:] else 0):  # calls within another, which the model is not sent
    name = f"package{n // 100}/module_{n}.py"
    details = {"diff": f"--- {name}\n+++ {name}\n@@ -1,1 +1,1 @@\n-old\n+new\n"}
    call = {"call": f"edit-{n}", "within": "program", "name": "edit", "summary": name, "text": f"Changed {name}"}
    store.events.append(record.key, {"type": "tool.finished", **call, "details": details})
for n in range(int(sys.argv[3]) // 2):
    blocks = [{"type": "text", "text": ANSWER.format(n=n)}]
    for event in (
        {"type": "turn.started"},
        {"type": "user.message", "input": str(n), "text": f"Question {n}: how does the parser cope with a long file?"},
        {"type": "assistant.message", "model": "lab/m", "blocks": blocks, "stop": "end", "usage": usage},
        {"type": "turn.finished", "status": "completed", "seconds": 2.5, "usage": usage},
    ):
        store.events.append(record.key, event)
store.close()
print(record.id)
