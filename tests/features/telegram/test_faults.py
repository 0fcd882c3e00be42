import pytest

from support.exchange import Reply, call
from support.product import eventually
from support.telegram import RIVAL, TOKEN, WEBHOOK, Refusal, buttons

pytestmark = pytest.mark.interop


def test_updates_that_come_again_after_a_crash_do_nothing(product, telegram, server, ada):
    telegram.forgets_offsets = True
    server.script("First.", "Second.", "Third.")
    ada.say("one")
    ada.gets("First.")
    ada.say("/new two")
    ada.gets("Second.")
    ada.say("/help")
    ada.gets("Write to prompt")
    product.cli("daemon", "stop")
    ada.say("three")
    product.daemon()
    ada.gets("Third.")
    assert [request.prompts for request in server.requests] == [["one"], ["two"], ["two", "three"]]
    assert ada.texts.count("First.") == ada.texts.count("Second.") == 1


def test_a_slow_chat_holds_up_no_other_and_loses_nothing_in_a_crash(product, telegram, server, pair):
    ada, bob, gate = pair(), pair(42, "Bob"), server.gate()
    telegram.before["download"] = lambda _: gate.wait()
    telegram.before["sendMessage"] = lambda params: params["chat_id"] == 41 and gate.wait()
    ada.say("/help")
    ada.say(document=ada.file(b"the slow file", file_name="slow.txt"))
    bob.say("from bob")
    bob.gets("Done.")
    assert len(telegram.updates) == 2
    product.kill_daemon()
    gate.set()
    product.daemon()
    ada.gets("Done.")
    telegram.until_confirmed()
    assert ["the slow file" in request.last for request in server.requests] == [False, True]


def test_a_long_answer_goes_on_where_it_was_cut_off(product, telegram, server, bridge, ada):
    parts = [f"part{number} " + "word " * 700 + "end" for number in range(4)]
    server.script(Reply("\n\n".join(parts), chunk=5000))

    def drop_the_third(params):
        if params["text"].startswith("part2"):
            raise ConnectionAbortedError(None)

    telegram.before["sendMessage"] = drop_the_third
    ada.say("go")
    eventually(lambda: "Cannot reach" in (bridge("status")["chats"][0]["problem"] or ""))
    product.kill_daemon()
    telegram.before.clear()
    product.daemon()
    ada.gets("part3")
    assert ada.texts[1:] == parts
    assert [each["is_silent"] for each in ada.inbox[1:]] == [False, True, True, True]


def test_a_crash_closes_the_card_and_offers_the_prompt_that_was_waiting(product, server, ada):
    server.script(call("shell", command="touch made"))
    ada.say("go")
    card = ada.gets("Run this command?")
    waiting = ada.say("and then this")
    ada.gets("once its request is answered")
    product.kill_daemon()
    product.daemon()
    offer = dict(ada.gets("was not run"))
    assert offer["reply_to_message"] == waiting and not buttons(card)
    ada.gets("The turn was stopped.")
    ada.press(offer, "Run it")
    ada.gets("Done.")
    ada.press(offer, "Run it")
    ada.say("/status")
    ada.gets("It is idle.")
    assert len(server.requests) == 2 and server.requests[-1].prompts[-1].endswith("and then this")


def test_old_messages_and_those_from_a_pause_run_only_when_asked(product, server, bridge, ada):
    ada.say("deploy", age=3 * 3600)
    offer = ada.gets("sent 3 hours ago")
    assert not server.requests
    ada.press(offer, "Run it")
    ada.gets("Done.")
    assert server.requests[0].prompts == ["deploy"] and not buttons(offer)
    session = bridge("stop")["chats"][0]["session"]
    server.script("Said in private.")
    product.cli("session", "send", session, "while it is off")
    ada.say("sent into the void", age=2)
    bridge("start")
    ada.gets("while remote control was off")
    ada.say("back")
    ada.gets("Done.")
    assert not any("private" in text or "elsewhere" in text for text in ada.texts)


def test_update_numbers_may_start_again_lower(telegram, ada):
    telegram.until_confirmed()
    telegram.end_poll()
    telegram.next_update = 17
    ada.say("after a quiet week")
    ada.gets("Done.")


def test_it_waits_as_long_as_told_and_outlasts_network_faults(telegram, bridge, ada):
    flood = Refusal(429, "Too Many Requests: retry after 2", retry_after=2)
    telegram.fail("sendMessage", flood, None, b"<h1>Bad gateway</h1>")
    telegram.fail("getUpdates", flood, None)
    telegram.fail("answerCallbackQuery", flood)
    ada.say("go")
    assert "no longer works" in ada.press(ada.gets("Done."), data="nonsense")
    assert len(ada.inbox) == 2
    eventually(lambda: not (status := bridge("status"))["problem"] and not status["chats"][0]["problem"])


def test_a_download_waits_as_long_as_told_unless_that_is_too_long(telegram, server, ada):
    telegram.fail("getFile", Refusal(429, "Too Many Requests: retry after 2", retry_after=2))
    telegram.fail("download", Refusal(429, "Too Many Requests", retry_after=2), Refusal(502, "Bad Gateway"))
    ada.say(document=ada.file(b"the notes say hello", file_name="notes.txt"))
    ada.gets("Done.")
    assert "the notes say hello" in server.requests[-1].last
    telegram.fail("getFile", Refusal(429, "Too Many Requests: retry after 900", retry_after=900))
    ada.say(document=ada.file(b"later", file_name="later.txt"))
    assert "retry after 900" in ada.gets("later.txt could not be fetched")["text"]


def test_a_refused_message_is_tried_plain_and_then_reported(telegram, server, ada):
    refusal = Refusal(400, "Bad Request: ENTITIES_TOO_LONG")
    server.script("`one`", "`two`")
    telegram.fail("sendMessage", refusal)
    ada.say("go")
    assert not ada.gets("one")["entities"]
    telegram.fail("sendMessage", refusal, refusal)
    ada.say("go")
    ada.gets("Telegram refused a message")


def test_a_chat_that_blocked_the_bot_catches_up_when_it_writes(product, telegram, server, bridge, pair):
    client = product.connect()
    session = client.call("session.create", **product.place)["id"]
    ada = pair(session=session)
    telegram.blocked.add(41)
    for text in ("one", "two"):
        server.script(f"Answer {text}.")
        product.prompt(client, text, session=session)
        client.until("turn.finished")
    eventually(lambda: "blocked the bot" in (bridge("status")["chats"][0]["problem"] or ""))
    assert len(telegram.called("sendMessage")) == 2
    telegram.blocked.clear()
    ada.say("/start")
    ada.gets("Answer one.")
    ada.gets("Answer two.")


@pytest.mark.parametrize(("conflict", "cause"), [(RIVAL, "Another program"), (WEBHOOK, "has a webhook")])
def test_a_conflict_is_shown_and_not_fought(product, telegram, bridge, conflict, cause):
    eventually(lambda: len(telegram.called("getUpdates")) == 2)
    telegram.conflict = conflict
    telegram.wake()
    eventually(lambda: bridge("status")["problem"])
    assert cause in product.cli("remote-control", "status", status=1).stdout
    assert cause in " ".join(product.start("doctor").communicate()[0].split())
    assert len(telegram.called("getUpdates")) == 2
    telegram.conflict = None
    assert product.json("remote-control", "on")["problem"] is None
    eventually(lambda: len(telegram.called("getUpdates")) == 4)


def test_the_command_leaves_a_daemon_that_stays_only_while_it_is_on(product, telegram):
    invited = product.json("remote-control", "pair", input=TOKEN)
    product.cli("daemon", "restart")
    ada = telegram.person(41)
    ada.say(invited["code"])
    ada.say("go")
    ada.gets("Done.")
    product.cli("daemon", "stop")
    assert product.json("remote-control")["state"] == "stopped"
    product.cli("remote-control", "on")
    product.cli("remote-control", "off")
    eventually(lambda: not product.daemon_pid())
    product.daemon()
    assert product.json("remote-control")["state"] == "off"


def test_a_verbose_daemon_logs_no_token(product, telegram):
    daemon = product.start("daemon", "start", "--foreground", "--print-logs")
    daemon.stdout.readline()
    product.cli("remote-control", "on", input=TOKEN)
    product.cli("daemon", "stop")
    log = daemon.communicate()[1]
    assert "/bot‹hidden›/getMe" in log and TOKEN[11:] not in log


def test_a_chat_far_behind_gets_only_the_latest(product, telegram, server, pair):
    client, gate = product.connect(), server.gate()
    session = client.call("session.create", **product.place)["id"]
    ada = pair(session=session)
    telegram.before["sendMessage"] = lambda _: gate.wait()
    ada.say("/help")
    eventually(lambda: len(telegram.called("sendMessage")) == 2)
    for number in range(12):
        product.prompt(client, f"prompt {number}", session=session)
        client.until("turn.finished")
    gate.set()
    ada.gets("Catching up, without 4 earlier messages.")
    assert ada.gets("Sent from elsewhere")["text"].endswith("prompt 2")
