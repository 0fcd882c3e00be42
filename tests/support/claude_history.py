"""Writes a history in Claude Code's form, for cases that the captured ones lack."""

import json
from datetime import UTC, datetime

START = 1_750_000_000


class ClaudeHistory:
    def __init__(self, home, directory, name="abc"):
        self.path = home / ".claude" / "projects" / "project" / f"{name}.jsonl"
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.records, self.leaf = [], None
        self._common = {"sessionId": name, "cwd": str(directory), "isSidechain": False}

    def add(self, kind, content=None, **fields):
        name = f"record-{len(self.records)}"
        at = datetime.fromtimestamp(START + len(self.records), UTC).isoformat()
        message = {"role": kind, "content": content} | ({"id": name, "model": "opus"} if kind == "assistant" else {})
        record = {"type": kind, "uuid": name, "parentUuid": self.leaf, "timestamp": at, "message": message}
        self.records.append(self._common | record | fields)
        self.leaf = name
        return self

    def turn(self, question, answer):
        return self.add("user", question).add("assistant", [{"type": "text", "text": answer}])

    def call(self, name, /, **arguments):
        return self.add("assistant", [{"type": "tool_use", "id": "toolu_1", "name": name, "input": arguments}])

    def result(self, content):
        return self.add("user", [{"type": "tool_result", "tool_use_id": "toolu_1", "content": content}])

    def work(self, turns, lines=3):
        """Four messages a turn, one of them a result of so many lines."""
        for number in range(len(self.records), len(self.records) + turns):
            output = "".join(f"test_{number}_{line} of module_{line} passed in 0.0{line}s\n" for line in range(lines))
            self.add("user", f"Run suite{number}").call("Bash", command=f"make test{number}").result(output)
            self.add("assistant", [{"type": "text", "text": f"Suite {number} passes."}])
        return self

    def save(self):
        self.path.write_text("".join(json.dumps(record) + "\n" for record in self.records))
        return self
