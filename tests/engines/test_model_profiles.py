def test_a_full_name_beats_an_id_which_beats_a_pattern(product, server):
    limits = {"chat/m": 300, "M": 200, "*": 100}
    product.configure(modelProfiles={key: {"maxOutputTokens": limit} for key, limit in limits.items()})
    for model in ("chat/m", "messages/m", "chat/lab/m"):
        product.run("go", "--model", model)
    assert [request.body["max_tokens"] for request in server.requests] == [300, 200, 100]


def test_a_model_can_be_asked_for_one_call_at_a_time(product, server):
    product.configure(modelProfiles={"m": {"parallelCalls": False}})
    for model in ("chat/m", "responses/m", "messages/m", "chat/other"):
        product.run("go", "--model", model)
    chat, responses, messages, other = (request.body for request in server.requests)
    assert chat["parallel_tool_calls"] is responses["parallel_tool_calls"] is False
    assert messages["tool_choice"] == {"type": "auto", "disable_parallel_tool_use": True}
    assert "parallel_tool_calls" not in other
