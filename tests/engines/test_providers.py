"""What is sent to each API, and how its answers are read."""

import pytest
from PIL import Image

from support.exchange import APIS, Raw, Reply, call, chunks
from support.product import KEY


def fragment(index=None, id=None, name=None, arguments=None):
    return {"tool_calls": [{"index": index, "id": id, "function": {"name": name, "arguments": arguments}}]}


A, B = '{"path":"a"}', '{"path":"b"}'
TWO_READS = {
    "no_index": [fragment(None, "1", "read", A), fragment(None, "2", "read", B[:5]), fragment(arguments=B[5:])],
    "all_index_0": [fragment(0, "1", "read", A), fragment(0, "2", "read", B)],
    "no_ids": [fragment(0, None, "read", A), fragment(0, None, "read", ""), fragment(0, None, None, B)],
    "same_id": [fragment(0, "1", "read", A), fragment(1, "1", "read", B)],
    "interleaved": [
        *(fragment(0, None, "read", A[:4]), fragment(1, "2", "read", B[:4])),
        *(fragment(0, "late", None, A[4:]), fragment(1, None, None, B[4:])),
    ],
    "name_repeated": [
        *(fragment(0, "1", "read", A[:4]), fragment(0, "1", "read", A[4:]), fragment(0, "1", "read", "")),
        fragment(1, "2", "read", B),
    ],
    "new_id_each_chunk": [fragment(0, "1", "read", A[:4]), fragment(0, "x", None, A[4:]), fragment(1, "2", "read", B)],
    "chunk_repeated": [fragment(0, "1", "read", A), fragment(0, "1", "read", A), fragment(1, "2", "read", B)],
    "object_arguments": [fragment(0, "1", "read", {"path": "a"}), fragment(1, "2", "read", {"path": "b"})],
}


def test_calls_are_assembled_however_a_server_numbers_them(product, server):
    product.write("a", "A")
    product.write("b", "B")
    server.script(*(chunks(*deltas, finish="stop") for deltas in TWO_READS.values()))
    server.script(chunks({"content": "All read."}, finish="tool_calls"))
    assert product.run()["text"] == "All read."
    for name, before, after in zip(TWO_READS, server.requests, server.requests[1:], strict=False):
        assert after.results[len(before.results) :] == ["1\tA", "1\tB"], name
    assert len(server.requests) == len(TWO_READS) + 1


@pytest.mark.parametrize(
    ("api", "is_reported"), [("chat", True), ("chat", False), ("responses", True), ("messages", True)]
)
def test_cut_arguments_are_never_run(product, server, api, is_reported):
    server.script(Reply(calls=[("write", '{"path": "f", "content": "half')], is_cut=is_reported))
    product.run("go", "--model", f"{api}/m")
    assert "cut off" in server.requests[-1].results[0] and "smaller parts" in server.requests[-1].results[0]
    assert not (product.project / "f").exists()


@pytest.mark.parametrize("api", ["chat", "responses", "messages"])
def test_broken_calls_get_an_error_and_replay_as_valid_ones(product, server, api):
    broken = [
        ("read", "{'path': 1}"),
        ("read", "[1]"),
        ("read", '{"path": NaN}'),
        ("read", '{"a":' * 900 + "1" + "}" * 900),
        ("a b.c", {}),
    ]
    server.script(Reply(calls=[*broken, ("read", {"path": "\ud800", "color": 1})]))
    product.run("go \udcff", "--model", f"{api}/m")
    said = ["invalid JSON", "JSON object", "invalid JSON", "invalid JSON", "no tool called", "`color` is not known"]
    assert [words in result for words, result in zip(said, server.requests[-1].results, strict=True)] == [True] * 6


def test_a_character_split_between_chunks_is_whole_and_a_lone_half_is_replaced(product, server):
    server.script(chunks({"content": "a\ud83d"}, {"content": "\ude00b\udc00"}))
    assert product.cli("run", "go").stdout == "a😀b\ufffd\n"
    product.run("more", "--continue")
    assert server.requests[-1].history[2]["content"] == "a😀b\ufffd"


@pytest.mark.parametrize("api", APIS)
def test_usage_means_the_same_on_every_api_and_is_priced(product, server, api):
    product.configure(modelProfiles={f"{api}/m": {"price": {"input": 2, "output": 10, "cacheRead": 0.2}}})
    server.script(Reply("Hi", usage=(1000, 100, 600)))
    usage = product.run("go", "--model", f"{api}/m")["usage"]
    assert usage == {
        "inputTokens": 1000,
        "outputTokens": 100,
        "cacheReadTokens": 600,
        "cacheWriteTokens": 0,
        "costUsd": 0.00192,
    }


def test_missing_usage_is_estimated_and_an_unknown_price_is_not_zero(product, server):
    server.script(Reply("x" * 400, usage=(0, 0, 0), chunk=400))
    usage = product.run()["usage"]
    assert server.requests[0].body["stream_options"] == {"include_usage": True}
    assert 0.7 < usage["inputTokens"] / (len(server.requests[0].raw) / 4) < 1.1
    assert (usage["outputTokens"], usage["estimatedSteps"], "costUsd" in usage) == (100, 1, False)


PRESETS = {
    "anthropic/claude-opus-5-5": {
        "thinking": {"type": "adaptive", "display": "summarized"},
        "output_config": {"effort": "xhigh"},
    },
    "anthropic/claude-haiku-4-5": {"thinking": {"type": "enabled", "budget_tokens": 16000}, "max_tokens": 32000},
    "openai/gpt-6.2-sol": {"reasoning": {"effort": "xhigh", "summary": "auto"}, "store": False},
    "xai/grok-4.7": {"reasoning": {"effort": "xhigh", "summary": "auto"}},
    "google/gemini-3.8-flash": {
        "generationConfig": {"thinkingConfig": {"includeThoughts": True, "thinkingLevel": "HIGH"}}
    },
    "google/gemini-2.5-pro": {
        "generationConfig": {"thinkingConfig": {"includeThoughts": True, "thinkingBudget": 24576}}
    },
    "deepseek/deepseek-v4-pro": {"thinking": {"type": "enabled"}, "reasoning_effort": "max", "max_tokens": 64000},
    "openrouter/anthropic/claude-x": {"reasoning": {"effort": "xhigh"}},
    "groq/openai/gpt-oss-120b": {"reasoning_effort": "high", "model": "openai/gpt-oss-120b"},
    "mistral/mistral-large-4": {"reasoning_effort": "high"},
    "ollama/qwen:7b": {"reasoning_effort": "xhigh", "model": "qwen:7b"},
    "llamacpp/m": {"thinking_budget_tokens": 24576},
    "vllm/m": {"thinking_token_budget": 24576},
}


def test_each_preset_needs_only_its_key_and_gets_effort_in_its_own_terms(product, server):
    names = {model.partition("/")[0] for model in PRESETS}
    product.configure(providers={name: {"baseUrl": f"{server.url}/v1"} for name in names})
    product.daemon()
    for model, expected in PRESETS.items():
        provider = model.partition("/")[0]
        variable = {"google": "GEMINI_API_KEY"}.get(provider, f"{provider.upper()}_API_KEY")
        product.run("go", "--model", model, "--effort", "xhigh", env={variable: f" {KEY}\n"})
        request = server.requests[-1]
        assert {key: request.body.get(key) for key in expected} == expected, model
        sent = request.headers.get("authorization") or request.headers.get("x-goog-api-key")
        assert sent == {"google": KEY, "ollama": None, "llamacpp": None, "vllm": None}.get(provider, f"Bearer {KEY}")
        assert ("apply_patch" in request.tools) == ("gpt" in model)


def test_base_url_variables_and_the_default_model(product, server):
    (product.data / "mendcode.json").unlink()
    product.run("go", "--model", "openai/any", env={"OPENAI_BASE_URL": f"{server.url}/v1/"})
    result = product.run(env={"ANTHROPIC_BASE_URL": server.url, "ANTHROPIC_API_KEY": KEY})
    product.run(env={"GOOGLE_GEMINI_BASE_URL": server.url, "GEMINI_API_KEY": KEY})
    assert [(request.path, request.model) for request in server.requests] == [
        ("/v1/chat/completions", "any"),
        ("/v1/messages", "claude-sonnet-5-5"),
        ("/v1beta/models/gemini-3.8-flash:streamGenerateContent?alt=sse", "gemini-3.8-flash"),
    ]
    assert result["usage"]["costUsd"] > 0
    assert "export OPENAI_API_KEY" in product.run("go", "--model", "openai/any", status=1)["error"]
    assert "Did you mean ollama?" in product.run("go", "--model", "olama/any", status=1)["error"]


def test_each_client_uses_its_own_proxy(product, server):
    product.daemon()
    product.configure(providers={"chat": {"baseUrl": "http://model.invalid/v1"}})
    product.run(env={"HTTP_PROXY": server.url})
    assert server.requests[0].path == "http://model.invalid/v1/chat/completions"


@pytest.mark.parametrize("api", APIS)
def test_a_tools_image_reaches_the_model(product, server, api):
    Image.new("RGB", (4, 4)).save(product.project / "a.png")
    product.tools([call("read", path="a.png"), call("read", path=".")], flags=("--model", f"{api}/m"))
    assert "iVBORw0KGgo" in server.requests[-1].text


@pytest.mark.parametrize("api", ["responses", "messages", "gemini"])
def test_signed_reasoning_is_echoed_even_when_empty(product, server, api):
    server.script(Reply(" \n", [("read", {"path": "."})], reasoning=""))
    product.run("go", "--model", f"{api}/m")
    first, second = server.requests
    assert first.signature(len(first.history)) in second.text


def test_thinking_cut_before_its_signature_is_not_replayed(product, server):
    def block(index, start, delta):
        return [
            {"type": "content_block_start", "index": index, "content_block": start},
            {"type": "content_block_delta", "index": index, "delta": delta},
        ]

    server.script(
        Raw(
            [
                *block(0, {"type": "redacted_thinking", "data": "opaque"}, {}),
                *block(1, {"type": "text", "text": ""}, {"type": "text_delta", "text": "So far"}),
                *block(2, {"type": "thinking", "thinking": "", "signature": ""}, {"thinking": "unsigned"}),
                {"type": "message_delta", "delta": {"stop_reason": "max_tokens"}},
                {"type": "message_stop"},
            ]
        )
    )
    assert "cut off at the model's output limit" in product.run("go", "--model", "messages/m")["stderr"]
    product.run("more", "--continue")
    assert server.requests[-1].history[1]["content"] == [
        {"type": "redacted_thinking", "data": "opaque"},
        {"type": "text", "text": "So far"},
    ]


def test_the_model_can_change_across_every_provider_mid_session(product, server):
    product.daemon()
    order = ["messages/a", "messages/b", "gemini/m", "responses/m", "chat/m", "gemini/m", "messages/a", "responses/m"]
    for number, model in enumerate(order):
        server.script(Reply(f"said {number}", [("read", {"path": "."})], f"thought {number}", call_id="call-1"))
        product.run(f"turn {number}", "--model", model, *["--continue"] * bool(number))
        request = server.requests[-1]
        assert f"{request.api}/{request.model}" == model and len(request.results) == number + 1
        assert all(f"said {n}" in request.text and f"thought {n}" not in request.text for n in range(number))


def test_reused_call_ids_become_unique_and_mistral_gets_its_own_form(product, server):
    product.configure(
        providers=product.settings["providers"] | {"mistral": {"baseUrl": server.url, "apiKeyEnv": "LAB_KEY"}}
    )
    again = Reply(calls=[("read", {"path": "."})] * 2, call_id="call-1")
    for model, kept in (("chat/m", 1), ("mistral/m", 0)):
        server.script(again, again)
        product.run("go", "--model", model)
        ids = [message["tool_call_id"] for message in server.requests[-1].history if message["role"] == "tool"]
        assert len(set(ids)) == 4 and ids.count("call-1") == kept
        assert all(len(each) == 9 and each.isalnum() for each in ids[kept:])
        assert server.requests[-1].extends(server.requests[-2])


def test_mistral_thinking_and_openrouter_details(product, server):
    details = (
        [{"type": "reasoning.text", "index": 0, "text": "a"}],
        [{"type": "reasoning.text", "index": 0, "text": "b", "signature": "s"}],
    )
    parts = [{"type": "thinking", "thinking": [{"type": "text", "text": "hmm"}]}, {"type": "text", "text": "Answer"}]
    server.script(chunks({"reasoning_details": details[0]}, {"reasoning_details": details[1]}, {"content": parts}))
    result = product.run()
    assert result["text"] == "Answer" and [e["text"] for e in result["events"] if e["type"] == "reasoning.delta"] == [
        "hmm"
    ]
    product.run("more", "--continue")
    assert server.requests[-1].history[2]["reasoning_details"] == [
        {"type": "reasoning.text", "index": 0, "text": "ab", "signature": "s"}
    ]


def test_gemini_continues_a_reply_with_its_token(product, server):
    candidate = {"content": {"parts": [{"text": "First "}]}, "finishReason": "CONTINUATION", "continuationToken": "t"}
    server.script(Raw([{"candidates": [candidate]}]), "and second.")
    assert product.run("go", "--model", "gemini/m")["text"] == "First and second."
    assert server.requests[1].body == server.requests[0].body | {"continuationToken": "t"}
