"""Each action as a preview and the step that does exactly that."""

import contextlib
import os
import shutil
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import NamedTuple

import anyio.to_thread

from mendcode.api.daemon import Place, UserError
from mendcode.features.packages import authoring, catalogs, sources, store
from mendcode.features.packages.contents import hash_of, write
from mendcode.features.packages.contract import Preview, Request, is_address, is_name
from mendcode.features.packages.manifest import checked_name
from mendcode.features.packages.previews import needs, preview
from mendcode.features.packages.sources import Package
from mendcode.features.packages.standing import Standing
from mendcode.system import package_records
from mendcode.system.errors import UsageError, explain
from mendcode.system.package_variables import variable_prefix


class Plan(NamedTuple):
    preview: Preview
    folder: Path
    step: Callable[[], str] = str  # it blocks, and returns what to tell the user


def _asking(shown: Preview, question: str, *, is_weighty: bool) -> Preview:
    return {**shown, "question": question, "isWeighty": is_weighty}


def _kept(path: Path | None) -> str:
    return f" The earlier files exist nowhere else, so they are kept in {path}." if path else ""


async def _installed(place: Place, name: str) -> tuple[Path, Package, list[str]]:
    folder = store.require(place.workspace.data, name)
    package, problem = await anyio.to_thread.run_sync(store.read, folder)
    return folder, package, [problem] * bool(problem)


def _switched_on(place: Place, package: Package, shown: Preview) -> str:
    standing, name = Standing(place), package.manifest.name
    if reason := standing.held_back(Path(name), package.rows):
        return f"{name} is not in use, since {reason}."
    takes_look = standing.has_look(standing.settings_of(package.contents)[0]) and standing.look_owner not in ("", name)
    over = f", and has taken the look over from {standing.look_owner}" * takes_look
    return " ".join([f"{name} is on{over}.", *needs(place, package, shown["holds"])])


async def _show(place: Place, request: Request) -> Plan:
    if not store.lookup(place.workspace.data, request["target"]):
        return await _look(place, request)
    folder, package, notes = await _installed(place, request["target"])
    row = Standing(place).row(folder, package, "")
    state = f"It is {'on, but' if row['on'] else 'off, since'} {row['reason']}." if row["reason"] else ""
    return Plan(await preview(place, "show", package, notes=[*notes, *[state] * bool(state)]), folder)


async def _look(place: Place, request: Request) -> Plan:
    try:
        package = await sources.read(place, request["target"])
    except UserError:
        if request["action"] == "preview" and store.lookup(place.workspace.data, request["target"]):
            return await _show(place, request)
        raise
    return Plan(await preview(place, "preview", package), place.workspace.data / "packages" / package.manifest.name)


async def _install(place: Place, request: Request) -> Plan:
    package, is_on = await sources.read(place, request["target"]), not request.get("off")
    name, version = package.manifest[:2]
    if folder := store.lookup(place.workspace.data, name):
        if hash_of((await _installed(place, name))[1].contents) != hash_of(package.contents):
            raise UserError(
                f"Another {name} is installed. To replace it: mendcode profile update {name} {request['target']}"
            )
        return await (_enable if is_on else _disable)(place, {**request, "target": name})
    for other in package_records.folders_in(place.workspace.data):
        if (prefix := variable_prefix(name)) == variable_prefix(other.name):
            raise UserError(f"{name} would read the variables of {other.name}, {prefix}… Remove that one first.")
    folder, shown = place.workspace.data / "packages" / name, await preview(place, "install", package)
    outcome = _switched_on(place, package, shown) if is_on else f"It is off until `mendcode profile enable {name}`."

    def step() -> str:
        store.add(folder, package, on=is_on)
        return f"Installed {name} {version}. {outcome.replace(name, 'It', 1) if is_on else outcome}"

    return Plan(_asking(shown, f"Install {name}{' and switch it on' * is_on}?", is_weighty=True), folder, step)


async def _enable(place: Place, request: Request) -> Plan:
    name = request["target"].strip().lower()
    if not store.lookup(place.workspace.data, name) and any(each.name == name for each in catalogs.shipped()):
        return await _install(place, request)
    folder, package, notes = await _installed(place, name)
    if name in map(str.lower, place.workspace.settings["disabledPackages"]):
        raise UserError(f"`disabledPackages` in your settings names {folder.name}. Take it out of that list first.")
    shown, record = await preview(place, "enable", package, notes=notes), package_records.read(folder)
    outcome = _switched_on(place, package, shown)

    def step() -> str:
        store.switch(folder, on=True)
        return outcome

    # The user has seen these very files, unless they have changed since they were installed.
    is_unseen = shown["runsCode"] and not record.on and shown["hash"] != record.hash
    return Plan(_asking(shown, f"Switch {folder.name} on?", is_weighty=is_unseen), folder, step)


async def _disable(place: Place, request: Request) -> Plan:
    folder, package, notes = await _installed(place, request["target"])

    def step() -> str:
        store.switch(folder, on=False)
        return f"{folder.name} is off."

    shown = await preview(place, "disable", package, notes=notes)
    return Plan(_asking(shown, f"Switch {folder.name} off?", is_weighty=False), folder, step)


async def _update(place: Place, request: Request) -> Plan:
    folder, old, _ = await _installed(place, request["target"])
    name, source = folder.name, request.get("source") or old.source
    if not source:
        raise UsageError(f"{name} was made here, so say where the new one is: mendcode profile update {name} SOURCE")
    if folder.is_symlink():
        raise UserError(f"{folder} is a link, so it is always as its target is. Remove it to install a copy.")
    package = await sources.read(place, source)
    if package.manifest.name != name.lower():
        raise UserError(f"{source} is the package {package.manifest.name}, not {name}. Nothing was changed.")
    if hash_of(package.contents) == hash_of(old.contents) and package.source == old.source:
        is_pinned = is_address(source) and not is_name(source.rpartition("::")[2])
        advice = f" Its address is pinned, so give the new one: mendcode profile update {name} SOURCE" * is_pinned
        return Plan(await preview(place, "update", package), folder, lambda: f"{name} is up to date.{advice}")
    is_edited = await anyio.to_thread.run_sync(store.has_own_work, folder)
    notes = ["The installed one has work of your own. A copy of it will be kept."] * is_edited

    def step() -> str:
        return f"Updated {name} to {package.manifest.version}.{_kept(store.replace(folder, package))}"

    shown = await preview(place, "update", package, notes=notes, old=old)
    return Plan(_asking(shown, f"Update {name}?", is_weighty=True), folder, step)


async def _remove(place: Place, request: Request) -> Plan:
    folder, package, notes = await _installed(place, request["target"])
    if await anyio.to_thread.run_sync(store.is_only_copy, folder):
        notes.append("These files exist nowhere else, so a copy will be kept.")

    def step() -> str:
        kept = store.remove(folder)
        return f"Removed {folder.name}." + f" It exists nowhere else, so a copy is kept in {kept}." * bool(kept)

    shown = await preview(place, "remove", package, notes=notes)
    return Plan(_asking(shown, f"Remove {folder.name}?", is_weighty=True), folder, step)


async def _save(place: Place, request: Request) -> Plan:
    name = checked_name(request["target"])
    existing = store.lookup(place.workspace.data, name)
    old = (await _installed(place, name))[1] if existing else None
    if (old and old.source) or (existing and existing.is_symlink()):
        raise UserError(f"{name} is a package that was installed from elsewhere. Save yours under another name.")
    folder, (package, notes) = (
        existing or place.workspace.data / "packages" / name,
        await authoring.snapshot(place, name, old),
    )

    def step() -> str:
        kept = store.replace(folder, package) if old else None
        if not old:
            store.add(folder, package, on=False)
        how = (
            f"`mendcode profile enable {name}` brings it back, and `mendcode profile export {name}` packs it to share."
        )
        return "\n".join([f"Saved your set-up as {name}, in {folder}.{_kept(kept)}", *notes, how])

    shown = await preview(place, "save", package, notes=notes, old=old)
    return Plan(_asking(shown, f"{'Replace' if old else 'Save'} {name}?", is_weighty=bool(old)), folder, step)


async def _new(place: Place, request: Request) -> Plan:
    name = checked_name(request["target"])
    if os.path.lexists(folder := place.workspace.directory / name):
        raise UserError(f"{folder} exists already. Choose another name.")
    package, umask = authoring.starter(name), place.workspace.umask

    def step() -> str:
        try:
            write(package.contents, folder)
        except OSError as error:
            shutil.rmtree(folder, ignore_errors=True)
            raise UserError(f"The package could not be written. {explain(error)}") from None
        for path in (folder, *folder.rglob("*")):  # unlike an installed one, it is an ordinary part of a project
            with contextlib.suppress(OSError):
                path.chmod((0o777 if path.is_dir() else 0o666) & ~umask)
        return f"Wrote {folder}. Edit it, and try it with `mendcode profile install ./{name}`."

    return Plan(_asking(await preview(place, "new", package), f"Write {folder}?", is_weighty=False), folder, step)


PLANS: dict[str, Callable[[Place, Request], Awaitable[Plan]]] = {
    "show": _show,
    "preview": _look,
    "install": _install,
    "enable": _enable,
    "disable": _disable,
    "update": _update,
    "remove": _remove,
    "save": _save,
    "new": _new,
}
