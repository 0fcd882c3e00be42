"""Scripts for several sessions at once. Each is known by a word in its latest prompt."""

import re
from collections import defaultdict, deque

from support.exchange import Reply, call


class Crew:
    def __init__(self, server):
        self.scripts, self.requests = defaultdict(deque), defaultdict(list)
        server.fallback = self._answer

    def script(self, word, *replies):
        self.scripts[word].extend(replies)

    def results(self, word):
        return self.requests[word][-1].results

    def _answer(self, request):
        said = [str(each.get("content", each.get("parts"))) for each in request.history if each.get("role") == "user"]
        said = [text for text in said if "tool_result" not in text and "functionResponse" not in text]
        word = next((w for text in reversed(said) for w in list(self.scripts) if f"<{w}>" in text), None)
        self.requests[word].append(request)
        reply = self.scripts[word].popleft() if word and self.scripts[word] else f"{word} is done."
        return reply(request) if callable(reply) else reply


def task(word, **arguments):
    return call("task", prompt=f"<{word}>", **arguments)


def together(*replies):
    return Reply(calls=[each for reply in replies for each in reply.calls])


def child_in(text):
    return re.search(r"child ([0-9a-f]{12})", text)[1]
