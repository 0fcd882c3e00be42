"""Build a release, or the index of releases. Needs Python 3.11 with pip, and nothing else installed.

    python scripts/release.py build TAG --out DIR [--url BASE] [--identity WORKFLOW | --public-key FILE]
    python scripts/release.py index --out DIR [TAG ...]

`build` writes these flat files into DIR/TAG/, and then the index of the releases in DIR:

    mendcode-VERSION-py3-none-any.whl    with the tag as its version, whatever the checkout says
    constraints.txt
    install.sh, install.ps1              stamped with BASE, the signer, and the wheel's name and SHA256
    SHA256SUMS                           of the four above

Sign it afterwards, under exactly this name:

    cosign sign-blob --yes --bundle DIR/TAG/SHA256SUMS.sigstore.json DIR/TAG/SHA256SUMS

`index` writes DIR/index/releases.json for the given tags, passing over those that name no release.

Serve DIR at BASE. On GitHub, BASE is SERVER/OWNER/REPOSITORY/releases/download: the files of DIR/TAG/ are the assets of
the release TAG, and releases.json is the asset of a standing pre-release with the tag `index`. Upload it last.

WORKFLOW is the workflow that signs without a key, as SERVER/OWNER/REPOSITORY/.github/workflows/FILE with no @ref. Its
runs on a v* tag or on main are accepted. For a reusable workflow, it is the called one.
"""

import argparse
import contextlib
import hashlib
import json
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "src"))

from mendcode.system.errors import UserError  # noqa: E402
from mendcode.system.installer.tags import Tag, newest  # noqa: E402


def build(tag: Tag, out: Path, stamps: dict[str, str]) -> None:
    if (folder := out / str(tag)).exists():
        raise UserError(f"{folder} exists, and a release is never rebuilt. Remove it, or choose another tag.")
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out, prefix=".building-") as scratch:
        draft = Path(scratch, "release")
        build_wheel(tag, Path(scratch, "source"), draft)
        shutil.copy(ROOT / "constraints.txt", draft)
        stamps = stamps | {"wheel": f"{tag}/{tag.wheel}", "sha256": sha256(draft / tag.wheel)}
        shell = {f"stamped_{name}=''": f"stamped_{name}={shlex.quote(value)}" for name, value in stamps.items()}
        powershell = {
            f"$stamped_{name} = ''": f"$stamped_{name} = '" + value.replace("'", "''") + "'"
            for name, value in stamps.items()
        }
        for name, replacements in (("install.sh", shell), ("install.ps1", powershell)):
            rewrite(Path(shutil.copy(ROOT / name, draft)), replacements)
        sums = "".join(f"{sha256(path)}  {path.name}\n" for path in sorted(draft.iterdir()))
        (draft / "SHA256SUMS").write_bytes(sums.encode())
        draft.rename(folder)
    print(folder)


def build_wheel(tag: Tag, copy: Path, into: Path) -> None:
    shutil.copytree(ROOT / "src", copy / "src", ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copytree(ROOT / "docs", copy / "docs")
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, copy)
    package = copy / "src/mendcode/__init__.py"
    [declared] = re.findall(r'__version__ = ".*"', package.read_text("utf-8"))
    rewrite(package, {declared: f'__version__ = "{tag.version}"'})
    rewrite(copy / "pyproject.toml", {'dynamic = ["version"]': f'version = "{tag.wheel_version}"'})
    pip = [sys.executable, "-m", "pip", "wheel", "--quiet", "--disable-pip-version-check", "--no-deps"]
    if subprocess.run([*pip, "--wheel-dir", into, copy]).returncode:
        raise UserError("The wheel could not be built; pip says why above.")


def rewrite(path: Path, replacements: dict[str, str]) -> None:
    text = path.read_text("utf-8")
    for old, new in replacements.items():
        if text.count(old) != 1:
            raise UserError(f"{path.name} must hold `{old}` exactly once.")
        text = text.replace(old, new)
    path.write_bytes(text.encode())


def sha256(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def write_index(out: Path, names: list[str]) -> None:
    tags = set()
    for name in names:
        with contextlib.suppress(UserError):
            if str(tag := Tag.parse(name)) == name:
                tags.add(tag)
    if not tags:
        raise UserError(f"There is no release to list. Name their tags, or build one into {out}.")
    index = {
        "format": 1,
        "installer": str(newest(tags, "stable") or max(tags)),  # whose wheel an unstamped installer starts from
        "releases": [{"tag": str(tag)} for tag in sorted(tags, reverse=True)],
    }
    (path := out / "index/releases.json").parent.mkdir(parents=True, exist_ok=True)
    path.with_suffix(".draft").write_text(json.dumps(index, indent=1) + "\n")
    path.with_suffix(".draft").replace(path)
    print(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(dest="command", required=True)
    building, indexing = commands.add_parser("build"), commands.add_parser("index")
    building.add_argument("tag")
    building.add_argument("--url", default="", metavar="BASE", help="where DIR will be served")
    signer = building.add_mutually_exclusive_group()
    signer.add_argument("--identity", default="", metavar="WORKFLOW", help="the workflow that signs without a key")
    signer.add_argument("--public-key", type=Path, metavar="FILE", help="the cosign.pub of the key that signs")
    indexing.add_argument("tags", nargs="*", metavar="TAG", help="default: the releases in DIR")
    for command in (building, indexing):
        command.add_argument("--out", type=Path, required=True, metavar="DIR")
    options = parser.parse_args()
    out = options.out.resolve()
    if options.command == "build":
        key = options.public_key.read_text("utf-8-sig").strip() if options.public_key else ""
        if options.public_key and not key.startswith("-----BEGIN PUBLIC KEY-----"):
            raise UserError(f"{options.public_key} is not a public key. Name the cosign.pub, never the cosign.key.")
        build(Tag.parse(options.tag), out, {"url": options.url, "identity": options.identity, "key": key})
    write_index(out, getattr(options, "tags", None) or [path.parent.name for path in out.glob("*/SHA256SUMS")])


if __name__ == "__main__":
    try:
        main()
    except (UserError, OSError) as error:
        sys.exit(f"release.py: {error}")
