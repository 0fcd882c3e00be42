"""A session with a goal, driven over the socket as a terminal would."""

from support.exchange import call
from support.limits import stored
from support.product import eventually


def claim(action="done", text="I did it."):
    return call("goal", action=action, text=text)


def wrote(content, path="a.txt"):
    return call("shell", command=f"echo {content} > {path}")


class Pursued:
    def __init__(self, product, client, session=None):
        self.product, self.client, self.flags = product, client, {"permissionMode": "full"}
        self.session = session or client.call("session.create", cwd=str(product.project))["id"]
        client.call("session.subscribe", session=self.session)

    @property
    def place(self):
        return {"session": self.session, "environment": self.product.environment, "flags": self.flags}

    def __call__(self, action, **params):
        return self.client.call(f"goal.{action}", **self.place, **params)["goal"]

    def refusal(self, action, **params):
        return str(self.client.refusal(f"goal.{action}", **self.place, **params))

    def set(self, *checks, objective="Make a.txt say yes", criteria=(), **budget):
        self("set", objective=objective, checks=[*checks], criteria=[*criteria], budget=budget)
        return self

    def say(self, text):
        self.client.call("session.prompt", **self.place, text=text)

    def stopped(self):
        """The goal, once nothing works on it and no turn runs."""

        def is_quiet():
            work = self.client.call("background.list", session=self.session)
            is_idle = self.client.call("session.get", session=self.session)["state"] == "idle"
            return is_idle and all(each["kind"] != "turns" for each in work)

        eventually(is_quiet)
        return self("status")

    def events(self, kind):
        return stored(self.client, self.session, kind)

    def until_doing(self, text):
        eventually(lambda: text in self.events("goal.updated")[-1]["doing"])

    @property
    def said(self):
        return [each["text"] for each in self.events("notice")]
