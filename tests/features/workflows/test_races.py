"""Several clients change one run at once."""

import contextlib
import os
import random
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.product import eventually
from support.random_workflows import Model
from support.rpc import RpcFailure

_FIRST, _LAST = map(int, os.environ.get("WORKFLOW_SEEDS", "1-4").split("-"))
_SCRIPT = """
await parallel([1, 2, 3].map((n) => agent(`job:n${n} writer v0; x`, {worktree: `w${n % 2}`})));
await Promise.race([ask("On?"), sleep(50)]);
return (await merge()).files"""
_CHANGES = [
    *[("pause", {}), ("resume", {})] * 2,
    *[("resume", {"script": "edited"}), ("verify", {}), ("preview", {})],
    *(("budget", {"budget": {unit: limit}}) for unit in ("agents", "tokens") for limit in ("1", "off")),
]


@pytest.mark.interop
@pytest.mark.parametrize("seed", range(_FIRST, _LAST + 1))
def test_changes_at_once_leave_a_true_status_and_nothing_at_work(flows, product, seed):
    flows.repository({})
    product.server.fallback, meta = Model(seed), {"contract": {"checks": ["true"]}}
    flows.start(_SCRIPT, "-d", **meta)
    own = {**product.place, "session": flows.show()["session"], "id": flows.id}
    ending = ("resume", "cancel", "delete", "stop")[seed % 4]

    def change(client, method, **params):
        try:
            client.call(method, **params)
        except RpcFailure as error:
            assert "internal" not in str(error).lower()

    def meddle(number):
        chance = random.Random(f"{seed} {number}")
        lost = contextlib.suppress(*(OSError, ValueError) * (ending == "stop"))  # the connection
        with lost, contextlib.closing(product.connect()) as client:
            for step in range(12):
                time.sleep(chance.uniform(0, 0.2))
                flows.file.write_text(flows.file.read_text() + "\n") if not number else None
                method, params = chance.choice(_CHANGES)
                change(client, f"workflow.{method}", **own, **params)
                if (number, step, ending) == (0, 8, "cancel"):
                    change(client, "workflow.cancel", **own)
                    change(client, "workflow.remove", **own)
                elif (number, step, ending) == (0, 8, "delete"):
                    change(client, "session.delete", session=own["session"])
                elif (number, step, ending) == (0, 8, "stop"):
                    product.cli("daemon", "stop")

    with ThreadPoolExecutor() as pool:
        list(pool.map(meddle, range(4)))
    product.daemon()
    listed = product.json("workflow", "list")
    assert not (listed and ending == "delete")
    if listed and listed[0]["status"] != "cancelled":
        flows("budget", "--agents", "off", "--tokens", "off")
        flows.product.start("workflow", "resume", flows.id).communicate()  # it may have been about to pause
        assert product.json("workflow", "resume", flows.id) == ["n1-v0", "n2-v0", "n3-v0"]
        assert flows.show()["spent"]["agents"] == 3
    eventually(lambda: product.json("daemon", "status")["keepAlive"] == {"running": 0, "standing": 0})
    assert not [each for each in product.data.rglob("*.log") if "Traceback" in each.read_text()]
