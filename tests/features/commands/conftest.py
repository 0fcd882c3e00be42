import pytest


class Commands:
    def __init__(self, product, client):
        self._product, self.client = product, client

    def own(self, name, content):
        (path := self._product.data / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content)
        return path

    def call(self, method, **params):
        return self.client.call(method, **self._product.place, **params)

    def listed(self):
        return {each["name"]: each for each in self.call("commands.list")}

    def text(self, name, arguments=""):
        return self.call("commands.expand", name=name, arguments=arguments)["text"]

    def start(self, name, arguments="", **params):
        accepted = self.call("commands.execute", name=name, arguments=arguments, **params)
        self.session = accepted["session"]
        if self.session not in self.client.followed:
            self.client.call("session.subscribe", session=self.session, after=accepted["after"])

    def run(self, name, arguments="", mode="full", **params):
        self.start(name, arguments, flags={"permissionMode": mode}, headless=True, **params)
        return self.client.until("turn.finished")

    def refusal(self, name, arguments="", **params):
        return str(
            self.client.refusal("commands.execute", **self._product.place, name=name, arguments=arguments, **params)
        )

    def events(self, kind):
        return self.client.call("session.events", session=self.session, types=[kind])["events"]

    def trust(self):
        self.call("trust.grant", fingerprint=self.call("trust.status")["fingerprint"])

    def warnings(self):
        return "\n".join(each["text"] for each in self.call("daemon.doctor") if each["status"] != "ok")


@pytest.fixture
def commands(product, client):
    return Commands(product, client)
