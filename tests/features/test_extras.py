"""Which program `mendcode extra` runs. tests/interop/test_releases.py runs the real pip."""

import json
import shutil
import sysconfig
from pathlib import Path

import pytest

from mendcode import __version__
from support.releases import light_environment


@pytest.mark.parametrize("is_editable", [False, True])
def test_an_environment_that_uv_made_is_changed_by_uv(product, is_editable):
    record = light_environment(folder := product.root / "venv") / f"mendcode-{__version__}.dist-info"
    record.mkdir()
    shutil.copy(next(Path(sysconfig.get_path("purelib")).glob("mendcode-*.dist-info/METADATA")), record)
    (record / "INSTALLER").write_text("uv")
    (record / "direct_url.json").write_text(json.dumps({"url": "file:///x", "dir_info": {"editable": is_editable}}))
    product.program = [str(folder / "bin/mendcode")]
    product.environment["PIP_NO_INDEX"] = "1"
    assert "uv, which is not on PATH" in product.cli("extra", "add", "pdf", status=1).stderr
    product.install("uv", f'echo "$@" > {product.root}/said')
    product.cli("extra", "add", "pdf")
    said = (product.root / "said").read_text()
    assert said.startswith("pip install --constraint constraints.txt pypdfium2") and f"--python {folder}/" in said
