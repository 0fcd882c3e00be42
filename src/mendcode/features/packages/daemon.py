import hashlib
import os
from collections.abc import Iterator

import anyio.to_thread

from mendcode.api.daemon import Finding, Place, PlaceMethod, Registry, UserError
from mendcode.features.packages import authoring, catalogs, contract, remote, store, survey, wording
from mendcode.features.packages.archives import as_zip
from mendcode.features.packages.contents import MANIFEST, find, hash_of
from mendcode.features.packages.contract import Found, Installed, Offer, Outcome, Preview
from mendcode.features.packages.plans import PLANS
from mendcode.features.packages.standing import Standing
from mendcode.protocol import methods
from mendcode.system import package_records
from mendcode.system.errors import explain
from mendcode.system.files import replace_file
from mendcode.system.text import counted

_MOST_FINDINGS = 5  # of one package


def register(registry: Registry) -> None:
    registry.method(PlaceMethod("packages.list", methods.Place, _list))
    registry.method(PlaceMethod("packages.search", contract.Search, _search))
    registry.method(PlaceMethod("packages.preview", contract.Request, _preview))
    registry.method(PlaceMethod("packages.change", contract.Change, _change, mutates=True))
    registry.method(PlaceMethod("packages.export", contract.Export, _export, mutates=True))
    registry.check(_check)


async def _list(place: Place, _params: methods.Place) -> list[Installed]:
    await anyio.to_thread.run_sync(store.repair, place.workspace.data)
    standing, folders = Standing(place), package_records.folders_in(place.workspace.data)
    return [standing.row(folder, *await anyio.to_thread.run_sync(store.read, folder)) for folder in folders]


async def _search(place: Place, params: contract.Search) -> Found:
    problems, words = list[str](), params.get("words", "").lower().split()
    entries = [each for each in catalogs.shipped() if not catalogs.lacking(place, each.rows)]
    entries += await catalogs.added(place, problems)
    versions = {row["name"]: row["version"] for row in await _list(place, params)}
    offers = [
        Offer(
            name=each.name,
            version=each.version,
            description=each.description,
            catalog=each.catalog,
            source=each.source,
            installed=versions.get(each.name),
        )
        for each in entries
        if all(word in f"{each.name} {each.description}".lower() for word in words)
    ]
    return Found(offers=offers, problems=problems)


async def _preview(place: Place, params: contract.Request) -> Preview:
    await anyio.to_thread.run_sync(store.repair, place.workspace.data)
    return (await PLANS[params["action"]](place, params)).preview


async def _change(place: Place, params: contract.Change) -> Outcome:
    plan = await PLANS[params["action"]](place, params)
    if (digest := plan.preview["hash"]) != params["hash"].strip().lower():
        raise UserError(
            f"Nothing was changed: the files are not those that were agreed to. Their hash is now {digest}."
        )
    with anyio.CancelScope(shield=True):
        text = await anyio.to_thread.run_sync(plan.step)
        await remote.forget(place)
        await place.reload_settings()
    return Outcome(name=plan.preview["name"], path=str(plan.folder), hash=digest, text=text)


async def _export(place: Place, params: contract.Export) -> Outcome:
    folder, mask = store.require(place.workspace.data, params["target"]), place.mask

    def export() -> Outcome:
        (manifest, contents, *_), problem = store.read(folder)
        if problem or not find(contents, MANIFEST):
            raise UserError(problem or f"{folder} needs a {MANIFEST} with a name, a version and a description.")
        for name, file in contents.items():
            if authoring.holds_secret(folder / name, file, mask):
                raise UserError(f"Nothing was exported: {folder / name} holds a secret. Take it out.")
        version = "".join(each if each.isalnum() or each in ".-" else "-" for each in manifest.version)
        path = place.workspace.resolve(params.get("output") or ".")
        path = path / f"{folder.name}-{version}.zip" if path.is_dir() else path
        if os.path.lexists(path):
            raise UserError(f"{path} exists already. Remove it, or name another file.")
        data, umask = as_zip(contents, folder.name), place.workspace.umask
        try:
            replace_file(path, data, 0o666 & ~umask, 0o777 & ~umask)
        except OSError as error:
            raise UserError(f"The archive could not be written. {explain(error)}") from None
        text = f"Wrote {path}. To publish it, add #sha256={hashlib.sha256(data).hexdigest()} to its address."
        return Outcome(name=folder.name, path=str(path), hash=hash_of(contents), text=text)

    return await anyio.to_thread.run_sync(export)


def _check(place: Place) -> Iterator[Finding]:
    if not (folders := package_records.folders_in(place.workspace.data)):
        return
    on = place.workspace.packages
    yield Finding("packages", "ok", f"{counted(len(folders), 'package')}, {len(on)} on")
    for folder in on:
        package, problem = store.read(folder)
        if problem:
            yield Finding("packages", "warning", problem)
        ignored = [*Standing(place).settings_of(package.contents)[1], *survey.ignored(package.contents, folder.name)]
        for each in ignored[:_MOST_FINDINGS]:
            yield Finding("packages", "warning", f"Ignored in {folder.name}: {wording.literal(each)}")
