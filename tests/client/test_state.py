from mendcode.client.state import TurnState, reduce


def test_the_answer_is_shown_exactly_once_across_resyncs_and_only_for_our_own_turn():
    events = [
        {"type": "text.delta", "text": "somebody else's"},
        {"type": "turn.finished", "seq": 1, "status": "failed"},
        {"type": "user.message", "seq": 2, "input": "ours"},
        {"type": "text.delta", "text": "ab"},
        {"type": "text.delta", "text": "abcd", "soFar": True},
        {"type": "assistant.message", "seq": 3, "blocks": [{"type": "text", "text": "abcdef"}]},
        {"type": "turn.finished", "seq": 4, "status": "completed"},
    ]
    state, shown = TurnState("ours"), []
    for event in events:
        state, more = reduce(state, event)
        shown += [each["text"] for each in more if each["type"] == "text.delta"]
    assert (shown, state.text, state.end["status"]) == (["ab", "cd", "ef"], "abcdef", "completed")
