"""Running workflows. A prompt's `<word>` chooses the scripted replies, as in `support.crew`."""

import json
import re

from support.crew import Crew
from support.product import eventually
from support.repository import Repository


class Workflows:
    def __init__(self, product):
        self.product, self.crew = product, Crew(product.server)
        self.file, self.id = product.project / "flow.js", None
        product.offer("bwrap")

    def save(self, script, **meta):
        self.file.write_text(f"export const meta = {json.dumps(meta)};\n{script}" if meta else script)

    def repository(self, files):
        repository = Repository(self.product.project, self.product.home)
        repository.commit({".gitignore": "flow.js\n", **files})
        return repository

    def run(self, script, *flags, status=0, **meta):
        self.save(script, **meta)
        return self.run_file(self.file, *flags, status=status)

    def run_file(self, file, *flags, status=0):
        self.product.daemon()
        done = self.product.cli("workflow", "run", file, *flags, status=status)
        self.id = (found := re.search(r", as (\w{8})\.", done.stderr)) and found[1]
        return done

    def value(self, script, *flags, **meta):
        return json.loads(self.run(script, "--format", "json", *flags, **meta).stdout)

    def start(self, script, *flags, **meta):
        self.save(script, **meta)
        self.product.daemon()
        self.id = self.product.cli("workflow", "run", self.file, "--detach", *flags).stdout.strip()

    def __call__(self, command, *arguments, **options):
        return self.product.cli("workflow", command, self.id, *arguments, **options)

    def show(self):
        if not self.product.daemon_pid():
            return self.product.json("workflow", "show", self.id)
        client = self.product.connect()
        try:
            return client.call("workflow.show", id=self.id, **self.product.place)
        finally:
            client.close()

    def until(self, condition):
        return eventually(lambda: condition(shown := self.show()) and shown)

    def until_status(self, status):
        return self.until(lambda shown: shown["status"] == status)

    def states(self):
        return [each["state"] for each in self.show()["calls"]]

    def asked(self):
        """How many requests each word has had."""
        return {word: len(requests) for word, requests in self.crew.requests.items() if requests}

    def expect(self, *words):
        for word in words:
            self.crew.script(word)
