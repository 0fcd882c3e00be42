"""Writing packages, and acting on them over the socket."""

import json

MANIFEST = "mendcode-package.toml"


def files_of(name, files=None, version="1.0.0"):
    """A value that is not text is written as JSON."""
    manifest = f'name = "{name}"\nversion = "{version}"\ndescription = "About {name}"\n'
    given = {MANIFEST: manifest, **(files or {})}
    return {path: (each if isinstance(each, str) else json.dumps(each)).encode() for path, each in given.items()}


def write(folder, files):
    for path, data in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(data)
    return folder


def tree(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


class Packages:
    def __init__(self, product, client):
        self.product, self.client, self.root = product, client, product.data / "packages"

    def source(self, name, files=None, version="1.0.0"):
        return write(self.product.home / "sources" / name, files_of(name, files, version))

    def call(self, method, **params):
        return self.client.call(method, **self.product.place, **params)

    def preview(self, action, target, **more):
        return self.call("packages.preview", action=action, target=str(target), **more)

    def refusal(self, action, target, method="packages.preview", **more):
        return str(self.client.refusal(method, **self.product.place, action=action, target=str(target), **more))

    def do(self, action, target, **more):
        digest = self.preview(action, target, **more)["hash"]
        return self.call("packages.change", action=action, target=str(target), hash=digest, **more)["text"]

    def install(self, name, files=None):
        return self.do("install", self.source(name, files))

    def listed(self):
        return {row["name"]: row for row in self.call("packages.list")}
