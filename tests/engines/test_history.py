"""Whatever a log has been through, the request made from it is valid, and extends the one before."""

import importlib
import itertools
import random

import pytest

from mendcode.api.daemon.models import Model, ModelRequest
from mendcode.engines.native.history import MAX_IMAGES, History
from mendcode.engines.native.providers.encoded import EncodedHistory
from support.exchange import APIS, Request, call
from support.strictness import check

PROFILE = {"strictAlternation": True}


def request_from(history, api, encoded):
    model, (messages, _) = Model("lab", "m", api, "http://lab", None, None, PROFILE), history.messages()
    wire = importlib.import_module(f"mendcode.engines.native.providers.{api}")
    post = wire.encode(request := ModelRequest(model, "s", [], messages, None, "id"))
    sent = Request(api, post.url, post.headers, encoded.body(post.body, post.history, wire.entries, request))
    in_one_go = post.body | {post.history: post.body.get(post.history, []) + wire.entries(model, messages)}
    assert sent.history == in_one_go[post.history]
    return sent


def folded(events):
    return History(events, PROFILE, lambda _: b"data")


def damaged_log(chance):
    """Yields the log at each moment at which a request would be sent."""
    events, calls = [], ["stray0000"]

    def add(kind, **fields):
        events.append({"seq": len(events) + 1, "type": kind, **fields})

    def text():
        return chance.choice(["", " \n", "words", "more words"])

    def images():
        return [{"name": "i", "mediaType": "image/png", "blob": "b"}] * (chance.random() < 0.15)

    for _ in range(chance.randint(1, 6)):
        add("user.message", text=text(), attachments=images())
        for _ in range(chance.randint(1, 4)):
            yield list(events)
            if chance.random() < 0.15:
                break  # interrupted, or refused
            made = [f"{len(calls) + n:09}" for n in range(chance.choice([0, 1, 1, 3]))]
            blocks = [{"type": "reasoning", "text": text()}, {"type": "text", "text": text()}]
            blocks += [
                {"type": "call", "id": each, "name": "read", "arguments": {}, "wireId": chance.choice(["", "c1", "c2"])}
                for each in made
            ]
            add("assistant.message", blocks=blocks)
            if not made:
                break
            calls += made
            # Results go missing, repeat, answer old calls, come out of order, and have input between them.
            for answered in chance.choices(made * 3 + calls, k=chance.randint(0, 4)):
                failed = {"error": True} if chance.random() < 0.3 else {}
                add("tool.finished", call=answered, text=text(), attachments=images(), **failed)
                if chance.random() < 0.2:
                    add(chance.choice(["user.message", "context.added"]), text=text())
        add("turn.finished")


@pytest.mark.parametrize("api", APIS)
def test_any_log_gives_valid_requests_that_only_grow(api):
    for seed in range(150):
        requests, history, encoded, seen = [], folded([]), EncodedHistory(), 0
        for events in damaged_log(random.Random(seed)):
            history = history if history.extend(events[seen:], PROFILE) else folded(events)
            seen = len(events)
            assert history.messages() == folded(events).messages(), seed
            requests.append(request_from(history, api, encoded))
        for request in requests:
            check(request)
        assert all(later.extends(earlier) for earlier, later in itertools.pairwise(requests)), seed


def test_old_images_give_way_to_new_ones():
    events = []
    for number in range(MAX_IMAGES + 5):
        attachments = [{"name": f"image {number}", "mediaType": "image/png", "blob": "b"}]
        events.append({"seq": number + 1, "type": "user.message", "text": "x", "attachments": attachments})
    [message], _ = folded(events).messages()
    assert MAX_IMAGES // 2 <= len(message.images) <= MAX_IMAGES
    assert "image 0 is left out" in message.text and f"image {MAX_IMAGES + 4} is left out" not in message.text


@pytest.mark.parametrize("api", APIS)
def test_changes_of_mode_tier_and_tools_extend_the_request_across_restarts(product, server, api):
    product.run("one", "--model", f"{api}/m", "--permission-mode", "plan", "--tier", "minimalist")
    product.write("new-file", "")
    product.cli("tier", "find", "off")
    server.script(call("grep", pattern="x"))
    product.run("two", "--continue", "--tier", "full", "-d")
    one, two, three = server.requests
    assert two.extends(one) and three.extends(two)
    assert "Plan mode is on" in one.last and "Plan mode" not in one.system
    assert "Plan mode is off" in two.last and "On larger tasks" in two.last
    assert "grep" in three.tools and "switched off" in three.results[0]


@pytest.mark.parametrize("api", ["responses", "messages", "gemini"])
def test_no_signature_outlives_what_it_was_bound_to(api, monkeypatch):
    """Each reply is signed over its own request, as the strict server checks, while the history is disturbed."""
    monkeypatch.setattr("mendcode.engines.native.history.MAX_IMAGES", 3)
    disturbances = [
        {"type": "context.frozen"},
        {"type": "native.adjusted", "drop": "images"},
        {"type": "native.adjusted", "drop": "reasoning"},
        {"type": "user.message", "text": "steer"},
        {
            "type": "user.message",
            "text": "look",
            "attachments": [{"name": "i", "mediaType": "image/png", "blob": "b"}] * 2,
        },
    ]
    replayed = 0
    for seed in range(30):
        chance, log = random.Random(seed), [{"type": "user.message", "text": "go"}]
        encoded = EncodedHistory()
        for step in range(12):
            check(
                request := request_from(folded([event | {"seq": at} for at, event in enumerate(log, 1)]), api, encoded)
            )
            signature = request.signature(len(request.history))
            replayed += "signed" in request.text
            echo = {
                "responses": {"type": "reasoning", "encrypted_content": signature, "summary": "signed"},
                "messages": {"signature": signature},
                "gemini": {"thoughtSignature": signature},
            }[api]
            made = {"type": "call", "id": f"{step:09}", "name": "read", "arguments": {}}
            made |= {"echo": {"id": "fc"}} if api == "responses" else {}
            log.append(
                {"type": "assistant.message", "blocks": [{"type": "reasoning", "text": "signed", "echo": echo}, made]}
            )
            log += [
                {"type": "tool.finished", "call": made["id"], "text": "ok"},
                *chance.sample(disturbances, chance.randrange(2)),
            ]
    assert replayed > 100
