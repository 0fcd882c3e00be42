import shutil
from pathlib import Path

import pytest

import mendcode

SAMPLE = Path(mendcode.__file__).parent / "features/demo/sample"


@pytest.mark.interop
def test_the_demo_needs_no_key_and_really_fixes_its_project(product, server):
    (product.data / "mendcode.json").unlink()
    done = product.cli("demo")
    assert "not an AI" in done.stderr and "FAILED" in done.stderr
    assert all(part in done.stdout for part in ("## Fixed", "\n- ", "```python", "|---|", "All 3 tests pass"))
    [session] = product.json("session", "list")
    [project] = (product.root / "tmp").iterdir()
    assert (session["cwd"], session["model"]) == (str(project), "demo/scripted")
    assert "cents % people" in (project / "bill.py").read_text()
    assert not server.requests and not list(product.project.iterdir())
    assert "the script is over" in product.cli("session", "send", session["id"], "more").stdout
    assert "only plays its script" in product.run("go", "--model", "demo/scripted", status=1)["error"]


def test_the_demo_cannot_claim_a_result_that_it_did_not_get(product):
    product.configure(permissions={"deny": ["write(bill.py)"]})
    said = product.cli("demo").stdout
    assert "I have not changed `bill.py`" in said and "tests pass" not in said
    project = shutil.copytree(SAMPLE, product.root / "mendcode-demo-other")
    (project / "test_bill.py").unlink()
    assert "did not expect" in product.run("go", "-d", "--model", "demo/scripted", cwd=project, status=1)["error"]


@pytest.mark.interop
def test_the_tour_goes_on_after_a_denial_an_interrupt_and_a_users_command(product, client):
    project = shutil.copytree(SAMPLE, product.root / "mendcode-demo-tour")
    session = product.prompt(client, cwd=str(project), options={"model": "demo/scripted"})

    def answer(**given):
        client.call("request.answer", session=session, request=client.until("request.opened")["request"], **given)

    def last_words():
        assert client.until("turn.finished")["status"] == "completed"
        return [event for event in client.events if event["type"] == "assistant.message"][-1]["blocks"][0]["text"]

    answer(choice="deny", text="Not yet")
    assert "I have not run the tests" in last_words()
    client.call("session.prompt", session=session, text="Now")
    client.until("request.opened")
    client.call("session.interrupt", session=session)
    client.until("turn.finished")
    client.call("session.prompt", session=session, text="Really")
    client.call("shell.run", session=session, command="ls")
    answer(choice="session")
    assert last_words().endswith("All 3 tests pass.") and "cents % people" in (project / "bill.py").read_text()
