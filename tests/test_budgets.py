"""What the speed rests on, counted. A budget is a little over today's figure; raise one only with a measurement."""

import gc
import json
import random
import re
import sqlite3
from contextlib import closing

import apsw
import pytest

from mendcode.api.daemon.models import AssistantMessage, Model, ModelRequest, UserMessage
from mendcode.engines.native.providers import chat
from mendcode.engines.native.providers.encoded import EncodedHistory
from mendcode.store import Store
from mendcode.views import BUILT_IN
from support.exchange import call
from support.piloted import piloted
from support.window import READY, Window

# Writes down the loaded modules when a text is first shown, and every module as it is looked for.
_WATCHED = """
import os, sys, threading
from mendcode import cli
from mendcode.system.tty import Tty

class Finder:
    everywhere, on_a_loop = (open(os.path.expanduser(f"~/{log}"), "a", buffering=1) for log in ("imports", "blocking"))

    def find_spec(name, *_):
        Finder.everywhere.write(f"{name}\\n")
        if threading.current_thread().name in ("MainThread", "daemon"):
            Finder.on_a_loop.write(f"{name}\\n")

def watching(self, text, write=Tty.write):
    for moment, sign in ("prompt", "❯"), ("frame", "Ask anything"):
        if sign in text and not os.path.exists(path := os.path.expanduser(f"~/{moment}")):
            with open(path, "w") as file:
                file.write(" ".join(list(sys.modules)))
    write(self, text)

Tty.write = watching
sys.meta_path.insert(0, Finder)
cli.main()
"""


@pytest.fixture
def anyio_backend():
    return "asyncio"


def loaded_at(product, moment):
    return set((product.home / moment).read_text().split())


@pytest.mark.parametrize("tier", ["minimalist", "balanced", "full"])
def test_modules_before_the_first_frame(product, tier):
    product.configure(tier=tier)
    product.program[-2:] = ["-c", _WATCHED]
    with closing(Window(product)) as window:
        window.shows(READY)
    prompt, frame = loaded_at(product, "prompt"), loaded_at(product, "frame")
    ours = {name for name in frame if name.startswith("mendcode")}
    assert len(prompt) <= 60 and len(frame) <= 540 and len(ours) <= 133
    assert not {name for name in ours if re.match(r"mendcode\.(features|engines|daemon|store)", name)}
    assert not frame & {"pydantic", "httpx", "anyio", "apsw", "markdown_it", "pygments.lexers", "keyring"}


def test_help_loads_only_the_catalog(product):
    product.program[-2:] = ["-c", _WATCHED]
    assert "Commands:" in product.cli("--help", cold=True).stdout
    ours = {name.removeprefix("mendcode.") for name in loaded_at(product, "imports") if name.startswith("mendcode")}
    assert ours == {"cli.help", "loader", "loader.catalog"}


def test_a_turn_loads_only_the_tools_that_it_calls(product):
    product.program[-2:] = ["-c", _WATCHED]
    assert product.tools(call("shell", command="echo hi"), cold=True)[0].startswith("hi")
    unused = ("files.read", "files.edit", "files.patch", "files.changes", "shell.job_tools", "codegraph.tools")
    imported = loaded_at(product, "imports")
    assert "mendcode.features.shell.shell_tool" in imported
    assert not imported & {f"mendcode.features.{name}" for name in unused}


def test_typing_loads_what_the_first_turn_needs_and_sends_nothing(product, server):
    product.write("main.py", "")
    product.program[-2:] = ["-c", _WATCHED]
    server.script("Some **code**:\n\n```python\nx = 1\n```\nThe end")
    with closing(Window(product)) as window:
        window.shows(READY, "chat/m")
        assert "httpcore" not in loaded_at(product, "imports")
        window.press("hello").until(lambda: "pygments.lexers.python" in loaded_at(product, "imports"))
        # The graph's note in the footer starts on a timer. This is the last thing that it loads.
        window.until(lambda: "mendcode.system.worker" in loaded_at(product, "blocking"))
        before = loaded_at(product, "blocking")
        assert "httpcore" in loaded_at(product, "imports") and not server.requests
        window.press("enter").shows("The end", "◆ Done")
    late = loaded_at(product, "blocking") - before
    assert not {name for name in late if not re.search("update_notice|forecast", name)}  # the footer's, on a timer
    of_hooks = {name.rpartition(".")[2] for name in loaded_at(product, "imports") if "features.hooks." in name}
    assert of_hooks == {"daemon", "sources"}  # with no hooks.json


@pytest.mark.anyio
async def test_a_frame_draws_only_the_entries_that_are_new_to_it(product, server, client):
    server.fallback = lambda request: f"Answer {len(server.requests)}."
    (shop := product.home / "shop").mkdir()
    session = client.call("session.create", cwd=str(shop), title="Long")["id"]
    client.call("session.subscribe", session=session)
    for _ in range(40):
        client.call("session.prompt", session=session, text="Question?", environment=product.environment)
        client.until("turn.finished")
    drawn = []

    def counting(slot):
        return lambda data, room: drawn.append(slot) or BUILT_IN[slot](data, room)

    slots = ("message.user", "message.assistant", "turn.status", "footer", "topbar")
    async with piloted(product, views={slot: counting(slot) for slot in slots}) as screen:
        await screen.send(f"/sessions {session}")
        await screen.shows("Answer 40.")
        await screen.app.workbench.surroundings.refresh()
        entries = [slot for slot in drawn if slot.startswith(("message", "turn"))]
        assert len(entries) <= 14  # of 120
        drawn.clear()
        await screen.press("x", "y")
        await screen.shows("❯ xy")
        assert not drawn
        await screen.press("pageup")
        await screen.shows("Jump to latest")
        assert 0 < len(drawn) <= 14


def test_bytes_sent_to_a_terminal_for_a_scroll(server, product):
    server.script("\n\n".join(f"Paragraph {number} has a few words, and then a few more." for number in range(60)))
    with closing(Window(product, size=(120, 40))) as window:
        window.shows(READY).send("go").shows("◆ Done", "in context").mouse(64, 9, 9).shows("Jump to latest")
        top, before = int(re.search(r"Paragraph (\d+)", window.text)[1]), len(window.output)
        window.mouse(64, 9, 9).shows(f"Paragraph {top - 1} ")
        assert len(window.output) - before <= 1500  # the whole screen is about 4,000


def test_bytes_stored_for_eight_turns_of_three_calls(product, server, client):
    chance = random.Random(0)
    vocabulary = [chance.randbytes(chance.randint(1, 4)).hex() for _ in range(2000)]
    weights = [1 / rank for rank in range(1, 2001)]  # as in real text

    def words(count):
        return "\n".join(" ".join(chance.choices(vocabulary, weights, k=10)) for _ in range(count // 10))

    def stored():
        with closing(sqlite3.connect(product.data / "mendcode.db")) as database:
            return database.execute(
                "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
            ).fetchone()[0]

    session, before = client.call("session.create", cwd=str(product.project), title="Work")["id"], stored()
    client.call("session.subscribe", session=session)
    for _ in range(8):
        files = [product.write(f"{size}.txt", words(size)) for size in (20, 170, 700)]
        server.script(*(call("read", path=file.name) for file in files), words(80))
        client.call("session.prompt", session=session, text=words(20), environment=product.environment)
        assert client.until("turn.finished")["status"] == "completed"
    assert stored() - before <= 115 << 10
    assert client.call("session.get", session=session)["lastSeq"] <= 8 * 10 + 4


def test_a_step_encodes_only_what_is_new():
    model, encoded, messages, counts = Model("lab", "m", "chat", "", None, None, {}), EncodedHistory(), [], []

    def entries(model, part):
        counts[-1] += len(part)
        return chat.entries(model, part)

    for number in range(200):
        messages.append(UserMessage(f"Question {number}"))
        counts.append(0)
        body = encoded.body({}, "messages", entries, ModelRequest(model, "", [], list(messages), None, "s"))
        assert len(json.loads(body)["messages"]) == len(messages)
        messages.append(AssistantMessage([{"type": "text", "text": "Answer"}]))
    assert max(counts) == 6


def test_reading_the_log_leaves_nothing_in_memory(tmp_path):
    with closing(Store(tmp_path / "store.db")) as store:
        key = store.sessions.create("/", "").key
        for _ in range(5):
            store.events.append(key, {"type": "notice", "text": "x" * (1 << 20)})
        before = sum(isinstance(each, apsw.Cursor) for each in gc.get_objects())
        assert len(store.events.page(store.sessions.spans(key), limit=5)) == 2  # so the read was cut short
        assert sum(isinstance(each, apsw.Cursor) for each in gc.get_objects()) == before
        store.database.empty_log()  # which a read that was left open would prevent
        assert not (tmp_path / "store.db-wal").stat().st_size
