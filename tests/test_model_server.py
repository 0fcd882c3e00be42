"""The scripted server is only worth testing against if the vendors' own SDKs can read it, and if it is strict."""

import json

import pytest

from support.exchange import Reply, Request
from support.strictness import Refused, check

REPLY = Reply(
    "Hello \u2028 wörld", [("read", {"path": "a.txt"}), ("grep", {"pattern": "x"})], "Hmm.", usage=(90, 8, 30)
)
CALLS = [("read", {"path": "a.txt"}), ("grep", {"pattern": "x"})]
USER = {"role": "user", "content": "hi"}


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")


@pytest.mark.interop
def test_openai_sdk_reads_the_chat_stream(server):
    import openai

    server.script(REPLY)
    client = openai.OpenAI(base_url=server.url, api_key="k")
    with client.chat.completions.stream(model="m", messages=[{"role": "system", "content": "s"}, USER]) as stream:
        completion = stream.get_final_completion()
    message = completion.choices[0].message
    assert message.content == REPLY.text
    assert [(each.function.name, json.loads(each.function.arguments)) for each in message.tool_calls] == CALLS
    assert (completion.usage.prompt_tokens, completion.usage.prompt_tokens_details.cached_tokens) == (90, 30)


@pytest.mark.interop
def test_openai_sdk_reads_the_responses_stream(server):
    import openai

    server.script(REPLY)
    client = openai.OpenAI(base_url=server.url, api_key="k")
    with client.responses.stream(model="m", instructions="s", input=[USER], store=False) as stream:
        response = stream.get_final_response()
    assert response.output_text == REPLY.text
    assert response.output[0].summary[0].text == "Hmm." and response.output[0].encrypted_content
    assert [(each.name, json.loads(each.arguments)) for each in response.output[2:]] == CALLS
    assert response.usage.input_tokens_details.cached_tokens == 30


@pytest.mark.interop
def test_anthropic_sdk_reads_the_messages_stream_and_its_replay_is_accepted(server):
    import anthropic

    server.script(REPLY)
    client = anthropic.Anthropic(base_url=server.url, api_key="k")
    history = [{"role": "user", "content": [{"type": "text", "text": "hi"}]}]
    with client.messages.stream(model="m", max_tokens=9, system="s", messages=history) as stream:
        message = stream.get_final_message()
    assert (message.content[0].thinking, message.content[1].text) == ("Hmm.", REPLY.text)
    assert [(each.name, each.input) for each in message.content[2:]] == CALLS
    assert (message.usage.input_tokens, message.usage.output_tokens, message.stop_reason) == (60, 8, "tool_use")

    results = [{"type": "tool_result", "tool_use_id": each.id, "content": "ok"} for each in message.content[2:]]
    history += [{"role": "assistant", "content": message.content}, {"role": "user", "content": results}]
    with client.messages.stream(model="m", max_tokens=9, system="s", messages=history) as stream:
        assert stream.get_final_text() == "Done."


@pytest.mark.interop
def test_google_sdk_reads_the_gemini_stream(server):
    from google import genai

    server.script(REPLY)
    client = genai.Client(api_key="k", http_options={"base_url": server.url})
    chunks = list(client.models.generate_content_stream(model="m", contents="hi", config={"system_instruction": "s"}))
    parts = [part for chunk in chunks for part in chunk.candidates[0].content.parts]
    assert "".join(part.text for part in parts if part.text and not part.thought) == REPLY.text
    assert [(part.function_call.name, part.function_call.args) for part in parts if part.function_call] == CALLS
    assert chunks[-1].usage_metadata.thoughts_token_count == 4


def _anthropic(*assistant, answer=None):
    user = {"role": "user", "content": [{"type": "text", "text": "hi"}]}
    last = {"role": "user", "content": [answer]} if answer else user
    return "messages", {
        "max_tokens": 9,
        "system": "s",
        "messages": [user, {"role": "assistant", "content": assistant}, last],
    }


def _chat(*messages):
    return "chat", {"messages": [{"role": "system", "content": "s"}, USER, *messages]}


def _chat_call(arguments):
    return {
        "role": "assistant",
        "content": "",
        "tool_calls": [{"id": "c", "function": {"name": "f", "arguments": arguments}}],
    }


def _responses(*items):
    return "responses", {"store": False, "instructions": "s", "input": [USER, *items]}


def _gemini(part):
    user = {"role": "user", "parts": [{"text": "hi"}]}
    contents = [user, {"role": "model", "parts": [part]}, user]
    return "gemini", {"systemInstruction": {"parts": [{"text": "s"}]}, "contents": contents}


TEXT = {"type": "text", "text": "x"}
REFUSED = [
    (_anthropic({"type": "tool_use", "id": "c", "name": "f", "input": {}}), "no result"),
    (_anthropic(TEXT, answer={"type": "tool_result", "tool_use_id": "c", "content": "x"}), "follows no call"),
    (_anthropic({"type": "text", "text": " \n"}), "blank"),
    (_anthropic({"type": "thinking", "thinking": "x", "signature": "foreign"}, TEXT), "signature"),
    (_anthropic({"type": "text", "text": "\ud800"}), "surrogate"),
    (_chat(USER), "alternate"),
    (_chat(_chat_call("{}"), USER), "no result"),
    (_chat(_chat_call('{"a"'), {"role": "tool", "tool_call_id": "c", "content": "x"}), "not a JSON object"),
    (_chat({"role": "assistant", "content": ""}, USER), "empty"),
    (_responses({"type": "function_call", "call_id": "c", "name": "f", "arguments": "{}"}), "no result"),
    (_responses({"type": "reasoning", "encrypted_content": "foreign"}, USER), "encrypted"),
    (_gemini({"text": "x", "thoughtSignature": "foreign"}), "signature"),
    (_gemini({"functionCall": {"id": "c", "name": "f", "args": {}}}), "lacks a thought signature"),
]


@pytest.mark.parametrize(("sent", "reason"), REFUSED)
def test_it_refuses_what_the_real_apis_refuse(sent, reason):
    api, body = sent
    with pytest.raises(Refused, match=reason):
        check(Request(api, "/m:stream", {"anthropic-version": "1"}, json.dumps(body).encode()))
