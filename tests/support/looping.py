"""Loops, made on the command line and watched over the socket."""

import json
import re

from support.product import eventually


def told(request):
    """The data in a run's first message."""
    return json.loads(re.search(r"(?s)```json\n(.*)\n```", "\n".join(request.prompts))[1])


def audit(is_met, evidence="a.txt:1"):
    return f"```json\n{json.dumps({'criteria': [{'number': 1, 'met': is_met, 'evidence': evidence}]})}\n```"


class Watched:
    """Needs a running daemon."""

    def __init__(self, product, *words, id=None, **options):
        self._product, self._daemon, self._client = product, None, None
        self.id = id or product.json("loop", "create", *words, **options)["id"]

    @property
    def client(self):
        if self._daemon != (pid := self._product.daemon_pid()):
            self._daemon, self._client = pid, self._product.connect()
        return self._client

    def show(self):
        return self.client.call("loop.show", cwd=str(self._product.project), id=self.id)

    def call(self, verb, **params):
        return self.client.call(f"loop.{verb}", **self._product.place | {"session": self.id, "id": self.id} | params)

    def reaches(self, status=None, **fields):
        wanted = fields | ({"status": status} if status else {})
        try:
            return eventually(lambda: wanted.items() <= (shown := self.show()).items() and shown)
        except AssertionError:
            raise AssertionError(f"{wanted} never came: {json.dumps(self.show(), indent=1)}") from None

    def run(self, note=""):
        """One run on request, to its end."""
        number = self.call("run", note=note)["run"]
        return eventually(
            lambda: [r for r in self.show()["runs"] if r["number"] == number and r["state"] != "running"]
        )[0]

    def news(self, session=None):
        events = self.client.call("session.events", session=session or self.id, types=["loop.news"])["events"]
        return [each["text"] for each in events]
