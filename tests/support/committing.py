"""A project that can be committed to, and a session in it."""

from support.repository import Repository

_BODY = "".join(f"{number}MIIEowIBAAKCAQEAx7f3kQ9zLm2Vb8Rt5Yw1Hs4Jd6Np0Gc3Ue7Xa9Zi2Ko5Tq8\n" for number in range(9))
PRIVATE_KEY = f"-----BEGIN RSA PRIVATE KEY-----\n{_BODY}-----END RSA PRIVATE KEY-----\n"


class Checkout:
    def __init__(self, product, files):
        self.product, self.git = product, Repository(product.project, product.home)
        (product.home / ".gitconfig").write_text("[user]\nname = Ada\nemail = ada@example.invalid\n")
        product.environment["GIT_CONFIG_NOSYSTEM"] = "1"
        if files:
            self.git.commit(files, "feat: begin")

    def connect(self):
        self.product.daemon()
        self.client = self.product.connect()
        self.session = self.client.call("session.create", **self.product.place)["id"]
        return self

    def call(self, method, **params):
        return self.client.call(method, session=self.session, environment=self.product.environment, **params)

    def refusal(self, method, **params):
        return str(self.client.refusal(method, session=self.session, environment=self.product.environment, **params))

    def trust(self):
        place = self.product.place
        self.client.call("trust.grant", **place, fingerprint=self.client.call("trust.status", **place)["fingerprint"])

    def hook(self, name, script):
        (path := self.product.project / ".git" / "hooks" / name).write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)
