"""Install the checkout into a virtual environment: `install.py VENV STAMP STAMP_TEXT REQUIREMENT`."""

import fcntl
import subprocess
import sys
import venv
from pathlib import Path

folder, stamp, wanted, requirement = Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3], sys.argv[4]
root, python = Path(__file__).resolve().parent.parent, folder / "bin/python"

folder.mkdir(parents=True, exist_ok=True)
with (folder / "install.lock").open("w") as lock:
    fcntl.flock(lock, fcntl.LOCK_EX)  # several first runs may start at once
    if python.exists() and stamp.exists() and stamp.read_text() == wanted:
        sys.exit()
    print(f"Setting up {folder}; this happens once.", flush=True)
    if not (python.exists() and (folder / "bin/pip").exists()):
        for stale in (*folder.glob("installed-*"), *folder.glob("bin/python*")):
            stale.unlink()
        venv.create(folder, with_pip=True, symlinks=True)
    options = ["--quiet", "--disable-pip-version-check", "--constraint", root / "constraints.txt"]
    install = subprocess.run(
        [python, "-I", "-m", "pip", "install", *options, "--editable", requirement], capture_output=True, text=True
    )
    if install.returncode:
        sys.exit(f"{install.stdout}{install.stderr}\nThe installation failed. Fix the cause above and run this again.")
    subprocess.run([python, "-I", "-m", "compileall", "-q", root / "src"], check=False)
    stamp.write_text(wanted)
