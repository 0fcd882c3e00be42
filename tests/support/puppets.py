"""Several sessions at work at once. The model of each says only what the test tells it to, when it tells it to."""

import queue

from support.exchange import Reply


class Puppets:
    def __init__(self, server):
        self.replies = {}  # for each turn, by its prompt
        server.fallback = self._answer

    def _answer(self, request):
        said = [str(message["content"]) for message in request.history if message["role"] == "user"]
        prompt = next(prompt for text in reversed(said) for prompt in list(self.replies) if prompt in text)
        return self.replies[prompt].get(timeout=120)

    def script(self, prompt, *replies):
        """For a turn that the product starts, such as a sub-agent's."""
        self.replies[prompt] = queue.Queue()
        for reply in replies:
            self.replies[prompt].put(reply)
        return prompt

    def hire(self, product, title, *, parent=None, directory=None, mode="full"):
        return Hand(self, product, title, parent, directory or product.project, mode)

    def close(self):
        for replies in self.replies.values():
            replies.put("Done.")


class Hand:
    def __init__(self, crew, product, title, parent, directory, mode):
        self._crew, self._product, self._replies = crew, product, None
        self.client = product.connect()
        more = {"options": {"permissionMode": mode}, **({"childOf": parent.id} if parent else {})}
        where = {"cwd": str(directory), "environment": product.environment}
        self.id = self.client.call("session.create", title=title, **where, **more)["id"]

    def starts(self, reply):
        """In the running turn, or else in a new one."""
        if not self._replies:
            prompt = self._crew.script(f"Task {len(self._crew.replies)}.")
            self._replies = self._crew.replies[prompt]
            self._product.prompt(self.client, prompt, session=self.id)
        self._replies.put(reply)
        return self

    def result(self):
        return self.client.until("tool.finished")["text"]

    def does(self, reply):
        return self.starts(reply).result()

    def notice(self):
        return self.client.until("notice")["text"]

    def finishes(self):
        self.starts(Reply("Done."))._ended("completed")

    def is_interrupted(self):
        self.client.call("session.interrupt", session=self.id)
        self._ended("interrupted")

    def _ended(self, status):
        assert self.client.until("turn.finished")["status"] == status
        self._replies = None
