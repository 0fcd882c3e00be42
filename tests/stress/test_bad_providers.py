"""A provider that stalls, drops the connection and sends rubbish, on each API."""

import json
import re
from collections import Counter

import pytest

from support import streams
from support.exchange import APIS, Raw, Reply
from support.product import eventually
from support.rubbish import ODD_TEXT, bent, disordered, mangled

pytestmark = pytest.mark.interop

REPLIES = [
    Reply("Some text.", reasoning="A thought."),
    Reply("A look.", [("read", {"path": "."}), ("glob", {"pattern": "*"})], reasoning="A thought."),
    Reply(calls=[("read", {"path": "."})]),
]
ERROR = {
    "error": {"message": "No", "type": "rate_limit_error", "code": 429, "resets_at": 9, "resets_in_seconds": 9}
    | {"metadata": {"raw": "Busy"}, "details": [{"retryDelay": "0s"}]}
}
HEADERS = {
    "retry-after": "Thu, 01 Jan 2026 00:00:00 GMT",
    "retry-after-ms": "10",
    "x-ratelimit-limit-tokens": "100",
    "x-ratelimit-remaining-tokens": "10",
    "x-ratelimit-reset-tokens": "1m2s",
    "anthropic-ratelimit-tokens-limit": "100",
    "anthropic-ratelimit-tokens-remaining": "10",
    "anthropic-ratelimit-tokens-reset": "2026-01-01T00:00:00Z",
    "anthropic-ratelimit-unified-5h-utilization": "0.5",
    "anthropic-ratelimit-unified-5h-reset": "1767225600",
}


def bad_reply(chance, way, request, server):
    events = [each for each in getattr(streams, request.api)(request, chance.choice(REPLIES)) if each != streams.HOLD]
    whole = b"".join(map(streams.framed, events))
    start = [whole[: chance.randrange(1, len(whole))]]
    match way:
        case "stall":
            return Raw(start, hold=server.gate())
        case "drop":
            return Raw([*start, *chance.choice([[streams.DROP], []])])
        case "noise":
            return Raw([*start, chance.randbytes(300), whole])
        case "mangled":
            return Raw([mangled(chance, [whole.decode()]).encode() or b"\n"])
        case "bent":
            return Raw(disordered(chance, events))
        case "error":
            body = chance.choice([bent(chance, ERROR), mangled(chance, [json.dumps(ERROR)]).encode()])
            return Raw(body, chance.choice([200, 202, 302, 400, 401, 413, 429, 500, 999]), odd_headers(chance))
        case "headers":
            coding = {chance.choice(["content-encoding", "content-type"]): chance.choice(["gzip", *CHARSETS])}
            return Raw(events, headers=odd_headers(chance) | (coding if chance.random() < 0.5 else {}))


CHARSETS = [f"text/event-stream; charset={name}" for name in ("utf-16", "hex", "none", "idna")]


def odd_headers(chance):
    def odd(value):
        return re.sub(r"[^ -~]", "", chance.choice([value, value, mangled(chance, [value]), chance.choice(ODD_TEXT)]))

    return {name: odd(value) for name, value in HEADERS.items()}


@pytest.mark.parametrize("api", APIS)
def test_each_turn_ends_clearly_and_the_session_goes_on(product, server, chance, rounds, api):
    patient = {f"{api}/m": {"idleTimeout": 0.5}}
    product.configure(model=f"{api}/m", retries=0, modelProfiles=patient, tierOverrides={"usage_resume": False})
    product.daemon()
    client, ends = product.connect(), Counter()

    def turn(session):
        product.prompt(client, session=session)
        end = client.until("turn.finished")
        assert end.get("errorKind") != "internal", (product.data / "logs/daemon.log").read_text()
        assert end["status"] == "completed" or end["error"]
        return end

    def bad_turn(session, way):
        made = []

        def reply(request):
            made.append(bad_reply(chance, way, request, server))
            return made[0]

        server.script(reply)
        status = turn(session)["status"]
        eventually(lambda: made)  # on a slow machine the product gives up first, and the next turn would get it
        return status

    for _ in rounds(1):
        for ways in (
            ["stall", "drop", "drop", "noise", "headers", "headers"],
            *[["mangled", "error", *["bent"] * 5]] * 4,
        ):
            session = product.follow_new(client)
            for way in ways:
                ends[bad_turn(session, way)] += 1
                while "sent nothing" in (end := turn(session)).get("error", ""):  # this machine may be that slow
                    pass
                # Only the provider can tell that it has damaged a signature or an id. The next try is without it.
                server.refusals[:] = [
                    each
                    for each in server.refusals
                    if not re.search("signature|encrypted|call id|reasoning item", each)
                ]
                assert (end.get("error"), server.refusals) == (None, []), way
            json.dumps(client.events, allow_nan=False)
    product.cli("session", "show", session), product.cli("usage")
    print(dict(ends))
    assert ends["failed"] and not (log := product.data / "logs/daemon.log").exists(), log.read_text()


def test_text_whose_item_never_ends_does_not_part_calls_from_their_results(product, server):
    def without_that_end(request):
        reply = Reply("A look.", REPLIES[1].calls)
        events = [each for each in streams.responses(request, reply) if each != streams.HOLD]
        return Raw([each for each in events if each.get("item", {}).get("type") != "message"])

    server.script(without_that_end)
    assert product.run("go", "--model", "responses/m")["text"] == "Done."
    assert "A look." in server.requests[-1].text
