"""Unchanged files and snips."""

import re

import pytest

from support.exchange import APIS, Reply, call
from support.narrow import filler


def test_an_unchanged_file_is_sent_again_only_when_the_model_no_longer_has_it(product, server):
    product.write("a.txt", filler("a"))
    product.write("twin.txt", filler("a"))
    read = call("read", path="a.txt")
    first, again, insisted, twin, part, _, changed = product.tools(
        read,
        call("read", path="./a.txt"),
        read,
        call("read", path="twin.txt"),
        call("read", path="a.txt", limit=50),
        call("shell", command="echo more >> a.txt"),
        read,
    )
    assert "has not changed" in again and first == insisted == twin
    assert "a line 49" in part and changed.endswith("more")
    flags = ("-d", "--session", session := product.last_run["session"])
    told, edited = product.tools(read, call("edit", path="a.txt", old_string="more", new_string="less"), flags=flags)
    assert "has not changed" in told and edited.startswith("Changed")
    assert "a line 99" in product.tools(read, flags=flags)[0]
    product.cli("session", "undo", session, "--conversation", "--yes")
    assert "a line 99" in product.tools(read, flags=flags)[0]
    product.configure(compactAtTokens=4000)
    product.cli("session", "compact", session)
    assert "a line 99" in product.tools(read, flags=flags)[0]


@pytest.mark.parametrize("api", APIS)
def test_a_snip_changes_later_requests_and_not_the_transcript(product, server, api):
    product.configure(tier="full", experimental={"snip": True}, model=f"{api}/m")
    for name in "ab":
        product.write(f"sub/{name}.txt", filler(name))
    product.write("sub/AGENTS.md", "No globals.")

    def snip_the_first(request):
        return Reply(calls=[("snip", {"results": [int(re.match(r"#(\d+) read sub/a", request.results[-2])[1])]})])

    server.script(*(Reply(calls=[("read", {"path": f"sub/{name}.txt"})], reasoning="Hm.") for name in "ab"))
    server.script(call("snip"), call("snip", results=[1]), snip_the_first)
    server.script(Reply(calls=[("read", {"path": "sub/a.txt"})], reasoning="Hm."))
    session = product.run()["session"]
    stub, kept, _, refused, done, again = server.requests[-1].results
    assert stub.startswith("[Snipped") and "b line 99" in kept and "a line 99" in again and "No globals." in again
    assert refused.startswith("Nothing was snipped") and done.startswith("Snipped 1 result")
    assert "a line 99" in next(each["text"] for each in product.events(session) if each["type"] == "tool.finished")
    product.run("more", "--session", session)
    assert server.requests[-1].extends(server.requests[-2]) and server.requests[-2].extends(server.requests[-3])
