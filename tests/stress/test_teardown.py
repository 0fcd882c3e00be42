"""The tests themselves leave no process behind."""

import os
import subprocess
import sys

from support.product import eventually


def test_a_daemon_that_has_not_taken_its_lock_yet_is_ended(product):
    os.mkfifo(product.data / "never")
    waits = [sys.executable, "-c", "import sys; print(flush=True); open(sys.argv[2] + '/never')"]
    with subprocess.Popen([*waits, "mendcode.cli.detached", product.data], stdout=subprocess.PIPE) as successor:
        try:
            successor.stdout.readline()
            product.close()
            assert eventually(successor.poll) == -9
        finally:
            successor.kill()
