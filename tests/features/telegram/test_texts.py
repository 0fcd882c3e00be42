import random
import re

from mendcode.features.telegram.cards import card_for, closed
from mendcode.features.telegram.texts import Run, capped, from_markdown, split
from mendcode.system.text import exact
from support.telegram import buttons, check_text, styled


def messages_of(source):
    messages = split(from_markdown(source))
    for message in messages:
        check_text(**message)
    return messages


def test_code_is_styled_and_everything_else_stays_as_written():
    rest = "<b>x</b> _a_ __init__ 2**3**4 f(*a, **k) [bank](https://evil.example) ||s|| &amp; `open"
    source = f"# 😀 `A`\n\nUse `a*b` and **this**.\n\n```python\n  if x:\n\ty()\n```\n\n|a|b|\n|-|-|\n|1|2|\n\n{rest}"
    [message] = messages_of(source)
    assert styled(message, "bold") == ["😀 A", "this"]
    assert styled(message, "code") == ["a*b"]
    assert styled(message, "pre") == ["  if x:\n\ty()", "|a|b|\n|-|-|\n|1|2|"]
    assert message["entities"][3]["language"] == "python"
    assert message["text"].endswith(f"\n\n{rest}")


def test_long_text_is_cut_between_paragraphs_and_long_code_between_lines():
    paragraphs = [f"{number} " + "word " * 300 + "end." for number in range(5)]
    assert [each["text"].split("\n\n") for each in messages_of("\n\n".join(paragraphs))] == [
        paragraphs[:2],
        paragraphs[2:4],
        paragraphs[4:],
    ]
    code = "\n".join(f"    line({number})" for number in range(800))
    assert "\n".join(part for each in messages_of(f"```js\n{code}") for part in styled(each, "pre")) == code


def test_the_limit_counts_utf16_and_no_character_is_torn():
    assert len(messages_of("😀" * 2048)) == 1
    assert [each["text"] for each in messages_of("a" + "😀" * 2048)] == ["a" + "😀" * 2047, "😀"]
    family = "👩\u200d👩\u200d👧"
    assert messages_of("a" * 4092 + family)[1]["text"] == family
    assert messages_of("a\ud83d\x00\x1b[31mb")[0]["text"] == "a\ufffdb"
    assert messages_of(" \n\n```\n```") == []


def test_any_text_gives_messages_that_telegram_takes_and_loses_no_word():
    pieces = ["word", "😀", "`c`", "**b**", "\n", "\n\n", " ", "\n```\n", "\n# ", "\n    ", "😀" * 900, " " * 900]
    pieces += ["\r\n", "\r", "\t", "\u2028", "\x85", "\xa0", "\0", "\ud83d", "\u200d", "\u0301" * 40, "語。", "\u202e"]
    pieces += ["\n> ", "\n- ", "\n|a|b|\n|-|-|\n", "\n===\n", "\n[r]: ", "\n" + "> " * 30, "`c` " * 60, "x" * 4095]
    for seed in range(40):
        chance = random.Random(seed)
        source = "".join(chance.choices(pieces, [chance.random() ** 4 for _ in pieces], k=300))
        text = "".join(each["text"] for each in messages_of(source))
        assert re.sub("[^😀語wbcx]", "", text) == re.sub("[^😀語wbcx]", "", source), seed
    assert sum(len(each["entities"]) for each in messages_of("`a` " * 250)) == 250


def test_a_table_is_one_block_however_few_of_its_cells_are_written():
    table = "a|" * 300 + "\n" + "-|" * 300 + "\na" * 900
    [message] = messages_of(f"Below:\n{table}\n\nAfter.")
    assert styled(message, "pre") == [table]


def test_a_very_long_answer_keeps_its_start_and_its_end():
    texts = [each["text"] for each in capped(split([Run("start " + "x " * 60_000 + "end")]))]
    assert len(texts) == 8
    assert texts[0].startswith("start") and texts[-1].endswith("end")
    assert texts[5].startswith("[23 messages are left out")


def approval(preview=None, **effects):
    effects = {"reads": [], "writes": [], "command": None, "url": None} | effects
    return {"kind": "approval", "request": "ab12cd34", "name": "t", "text": "s", "effects": effects, "preview": preview}


def test_an_approval_shows_all_that_would_run_or_cannot_be_given():
    [message] = card_for(approval(command="ls \u202e\r```\nrm x", directory="/else")).messages
    assert styled(message, "pre") == ["ls \\u202e\\r```\nrm x"]
    assert styled(message, "code") == ["in /else"]
    command = "\n".join(f"echo {number}" for number in range(900))
    *shown, last = card_for(approval(command=command)).messages
    assert "\n".join(part for each in shown for part in styled(each, "pre")) == command
    assert list(buttons(last)) == ["Allow once", "Allow for the session", "Deny"]
    for unseen in (approval(command=command * 2), approval("+a\n[9 bytes left out]\n+z", writes=["/p/f"])):
        assert [choice.label for choice in card_for(unseen).choices] == ["Deny"]


def test_an_approval_of_a_target_says_what_the_session_s_answer_covers():
    target = {"name": "pad/input", "grant": "any keys in pad", "concern": "it types", "question": "Operate it?"}
    [message] = card_for(approval(target=target) | {"reason": "it types", "detail": "• press enter"}).messages
    assert message["text"].startswith("Operate it?") and styled(message, "pre") == ["• press enter"]
    assert message["text"].endswith("Allowing for the session covers any keys in pad.")


def test_any_command_is_shown_whole_or_cannot_be_allowed():
    pieces = ["rm", " ", "\n", "`", "😀" * 300, "\r", "\x1b[8m", "\u202e", "\u200d", "\ud83d", "x" * 900, "\n" * 900]
    offered = set()
    for seed in range(40):
        chance = random.Random(seed)
        command = "a" + "".join(chance.choices(pieces, [chance.random() ** 4 for _ in pieces], k=80))
        card = card_for(approval(command=command))
        for message in card.messages:
            check_text(message["text"], message["entities"])
        edit = closed(card.messages[-1] | {"kind": "approval", "message": 1, "answer": {"choice": "always"}})
        check_text(edit["text"], edit["entities"])
        offered.add(len(card.choices))
        if len(card.choices) > 1:
            shown = "".join(part for each in card.messages for part in styled(each, "pre"))
            assert "".join(shown.split()) == "".join(exact(command).split()), seed
    assert offered == {1, 3}


def test_a_question_offers_only_what_a_remote_client_may_answer():
    question = {"kind": "question", "request": "ab12cd34", "text": "😀" * 3800, "options": ["Go " * 30, "Anything"]}
    card = card_for(question | {"modes": {"Anything": "full"}})
    assert [choice.answer for choice in card.choices] == [{"text": "Go " * 30}, {"choice": "deny"}]
    assert "Go " * 30 in card.messages[-1]["text"]
    edit = closed(card.messages[0] | {"kind": "question", "message": 1, "answer": {"text": "😀" * 500}})
    check_text(edit["text"], edit["entities"])
    assert [choice.label for choice in card_for(question | {"settings": {"theme": "x"}}).choices] == ["Skip"]
