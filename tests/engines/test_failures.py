"""Retries, and telling one kind of failure from another."""

import socket

import pytest
from PIL import Image

from support.exchange import APIS, Raw, Reply, call, chunks, error

WRITE = {
    "tool_calls": [{"index": 0, "id": "1", "function": {"name": "write", "arguments": '{"path":"f","content":""}'}}]
}
DAILY = [{"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [{"quotaId": "RequestsPerDay"}]}]

FINAL = [
    (error(429, "You exceeded your quota", type="insufficient_quota"), "quota"),
    (error(429, "Limit", type="rate_limit_error", details={"error_code": "enforced_spend_limit_reached"}), "quota"),
    (error(402, "Insufficient Balance"), "quota"),
    (error(429, "Quota exceeded", code=429, details=DAILY), "quota"),
    (error(429, "Rate limit reached; reduce the length", {"retry-after": "86400"}), "usage_limit"),
    (error(413, "Too many tokens a minute", {"retry-after": "999"}, code="rate_limit_exceeded"), "rate_limit"),
    (error(400, "prompt is too long: 9 tokens > 8 maximum"), "overflow"),
    (error(400, "Bad", code="context_length_exceeded"), "overflow"),
    (error(400, "The input token count (9) exceeds the maximum"), "overflow"),
    (error(400, "request (5010 tokens) exceeds the available context size (4096 tokens)"), "overflow"),
    (Raw(b"<html><h1>Too Large</h1></html>", 413), "overflow"),
    (error(401, "Invalid key"), "auth"),
    (error(404, "No such model"), "rejected"),
    (error(500, "Failed to parse tool call arguments as JSON"), "rejected"),
    (error(503, "Do not retry", {"x-should-retry": "false"}), "rejected"),
    (Raw([{"error": {"message": "maximum context length is 8"}}]), "overflow"),
    (Raw(b"<html>A dashboard</html>", headers={"content-type": "text/html"}), "rejected"),
]


def test_failures_that_a_retry_cannot_help_are_told_apart_and_not_retried(product, server):
    product.configure(tierOverrides={"usage_resume": False})
    product.daemon()
    for reply, kind in FINAL:
        server.script(reply)
        result = product.run(status=1)
        assert (result["status"], result["errorKind"]) == ("failed", kind), result["error"]
        assert result["error"] in result["stderr"]
    assert len(server.requests) == len(FINAL)


@pytest.mark.parametrize("api", APIS)
@pytest.mark.interop
def test_passing_failures_are_retried_with_the_same_request(product, server, api):
    delay = [{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "0s"}]
    server.script(
        error(529, "Overloaded"),
        error(429, "Slow down", {"retry-after": "Thu, 01 Jan 2026 00:00:00 GMT"}),
        Raw({"error": {"code": 429, "status": "RESOURCE_EXHAUSTED", "details": delay}}, 429),
        Raw([{"type": "error", "error": {"type": "overloaded_error", "message": "Busy"}}]),
    )
    product.configure(retries=4)
    result = product.run("go", "--model", f"{api}/m")
    assert [event["seconds"] for event in result["events"] if event["type"] == "model.retrying"][:3] == [0, 0, 0]
    assert result["text"] == "Done." and len({request.raw for request in server.requests}) == 1


def test_retries_run_out(product, server):
    product.configure(retries=2)
    server.fallback = error(500, "Broken")
    assert "Broken" in product.run(status=1)["error"] and len(server.requests) == 3


def test_an_error_chunk_ends_the_turn_though_the_socket_stays_open(product, server):
    server.script(Raw([{"error": {"message": "Model crashed", "code": 400}}], hold=server.gate()))
    assert "Model crashed" in product.run(status=1)["error"]


def test_a_finished_stream_that_stays_open_is_finished(product, server):
    server.script(Raw(chunks({"content": "Whole"}).body, hold=server.gate()))
    assert product.run()["text"] == "Whole"


def test_a_stream_without_its_end_is_retried_and_none_of_its_calls_run(product, server):
    server.script(chunks({"content": "Half"}, WRITE, finish=None), "Whole")
    done = product.cli("run", "go")
    assert done.stdout == "Half\nWhole\n" and "The answer starts again" in done.stderr
    assert not (product.project / "f").exists() and server.requests[0].raw == server.requests[1].raw

    product.configure(modelProfiles={"chat/*": {"requireFinishReason": False}})
    server.script(chunks(WRITE, finish=None))
    product.run()
    assert (product.project / "f").exists()


def test_a_silent_connection_times_out(product, server):
    product.configure(retries=0, modelProfiles={"chat/m": {"idleTimeout": 0.3}})
    pinging = [{"type": "ping"}, 0.05] * 400 + chunks({"content": "Too late"}).body
    for reply in (Raw([], hold=server.gate()), Raw(pinging)):
        server.script(reply)
        assert "sent nothing for 0.3 s" in product.run(status=1)["error"]


def test_a_server_that_is_not_running(product):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        product.configure(retries=0, providers={"chat": {"baseUrl": f"http://{address}/v1"}})
        assert f"Cannot connect to {address}: connection refused" in product.run(status=1)["error"]


def test_a_signature_error_drops_the_reasoning_once_and_for_good(product, server):
    server.script(Reply(calls=[("read", {"path": "."})], reasoning="old"), error(400, "Invalid `signature` in block"))
    product.run("go", "--model", "messages/m")
    product.run("more", "--continue")
    _, refused, retried, later = server.requests
    assert '"thinking"' in refused.text and '"thinking"' not in retried.text and later.extends(retried)


def test_whether_to_send_reasoning_back_is_learned_either_way(product, server):
    step = Reply(calls=[("read", {"path": "."})], reasoning="why")
    server.script(step, error(400, "The reasoning_content in the thinking mode must be passed back"))
    product.run()
    product.run("more", "--continue")
    assert [m["reasoning_content"] for m in server.requests[-1].history if m["role"] == "assistant"] == ["why", ""]

    product.configure(modelProfiles={"chat/m": {"replayReasoning": True}})
    server.script(step, error(400, "property 'reasoning_content' is unsupported"))
    product.run()
    assert ["reasoning_content" in request.text for request in server.requests[-2:]] == [True, False]


def test_an_optional_field_that_a_server_refuses_is_left_out(product, server):
    server.script(error(400, "Unrecognized request argument: stream_options"))
    product.run()
    assert ["stream_options" in request.body for request in server.requests] == [True, False]


def test_strict_alternation_is_learned(product, server):
    Image.new("RGB", (4, 4)).save(product.project / "a.png")
    server.script(call("read", path="a.png"), error(500, "Conversation roles must alternate user/assistant"))
    product.run()
    assert [message["role"] for message in server.requests[-1].history[-3:]] == ["tool", "assistant", "user"]


@pytest.mark.parametrize("refusal", [Raw(b"Too Large", 413), error(400, "image exceeds 5 MB maximum")])
def test_refused_images_become_placeholders(product, server, refusal):
    Image.new("RGB", (4, 4)).save(product.project / "a.png")
    server.script(refusal)
    product.run("look", "--file", "a.png")
    product.run("more", "--continue")
    assert "image_url" in server.requests[0].text
    assert all("image_url" not in each.text and "a.png is left out" in each.text for each in server.requests[1:])
    product.run("and you?", "--continue", "--model", "chat/other")
    assert "image_url" in server.requests[-1].text


def test_a_passing_fault_that_mentions_images_drops_none(product, server):
    Image.new("RGB", (4, 4)).save(product.project / "a.png")
    server.script(error(500, "Failed to provision a worker for the image"))
    product.run("look", "--file", "a.png")
    assert server.requests[0].raw == server.requests[1].raw


def test_reasoning_before_a_cut_call_is_not_replayed_without_it(product, server):
    thought = {"type": "reasoning", "id": "rs_1", "summary": [{"text": None}], "encrypted_content": "x"}
    server.script(
        Raw(
            [
                {"type": "response.output_item.done", "item": thought},
                {
                    "type": "response.output_item.added",
                    "item": {"type": "function_call", "call_id": "c", "name": "write"},
                },
                {"type": "response.incomplete", "response": {"incomplete_details": {"reason": "max_output_tokens"}}},
            ]
        )
    )
    product.run("go", "--model", "responses/m")
    assert "cut off" in server.requests[-1].results[0] and "rs_1" not in server.requests[-1].text


def test_a_repeated_refusal_offers_a_way_back_that_works(product, server):
    server.fallback = lambda request: error(400, "No") if "poison" in request.text else "Fine."
    session = product.run("good")["session"]
    assert "fork" not in product.run("poison", "--continue", status=1)["error"]
    command = product.run("again", "--continue", status=1)["error"].split("`")[1].split()
    assert command[:4] == ["mendcode", "session", "fork", session]
    fork = product.cli(*command[1:]).stdout.strip()
    assert product.run("again", "--session", fork)["text"] == "Fine." and "good" in server.requests[-1].text


def test_a_call_written_as_text_is_not_an_answer(product, server):
    server.script('<tool_call>\n{"name": "read"}\n</tool_call>', 'Qwen writes `<tool_call>{"a": 1}` around calls.')
    assert "tool parser is off" in product.run(status=1)["error"]
    product.run()


def test_a_filtered_reply_fails_and_runs_nothing(product, server):
    server.script(chunks(WRITE, finish="content_filter"))
    assert "declined" in product.run(status=1)["error"] and not (product.project / "f").exists()
    product.run("again", "--continue")


def test_a_server_that_cuts_the_prompt_is_noticed(product, server):
    server.script(Reply("Hi", usage=(2048, 5, 0)))
    assert "reports reading 2,048" in product.run("word " * 8000)["stderr"]


@pytest.mark.parametrize(
    ("provider", "path", "listing"),
    [
        ("ollama", "/api/ps", {"models": [{"name": "m:latest", "context_length": 4096}]}),
        ("vllm", "/v1/models", {"data": [{"id": "other", "max_model_len": 9}, {"id": "m", "max_model_len": 4096}]}),
    ],
)
def test_a_local_servers_window_is_discovered(product, server, provider, path, listing):
    product.configure(model=f"{provider}/m", providers={provider: {"baseUrl": f"{server.url}/v1"}})
    server.pages[path] = Raw(listing)
    assert product.run("short")["stderr"] == ""
    assert f"the window of {provider}/m is 4,096" in product.run("word " * 8000)["stderr"]


def test_a_turn_that_never_ends_is_paused(product, server):
    product.configure(maxSteps=3)
    server.fallback = call("read", path=".")
    assert product.run(status=1)["status"] == "paused" and len(server.requests) == 3
