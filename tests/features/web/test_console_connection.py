import os

import pytest

from support.browser import photograph
from support.console import composer, expect, finished, press, say, session_of
from support.exchange import Reply, call
from support.product import eventually

pytestmark = pytest.mark.interop


def test_a_connection_dropped_in_mid_stream_loses_and_repeats_nothing(browser, web, server, network, screen):
    first, second = server.gate(), server.gate()
    server.script(Reply("One.", calls=call("todo").calls, hold=first), Reply("Two.", hold=second), "Three.")
    page = browser.log_in(web, url=network.url, screen=screen)
    say(page, "go")
    expect(page.locator(".markdown")).to_have_text(["One."])
    network.cut()
    expect(page.locator(".banner")).to_contain_text("Reconnecting")
    first.set()
    eventually(lambda: len(server.requests) == 2)
    composer(page).fill("written in a tunnel")
    press(page, "Queue")
    expect(page.get_by_text("Sending", exact=True)).to_be_visible()
    photograph(page, "offline")

    for _ in range(2):
        network.mend()
        expect(page.locator(".banner")).to_be_empty()
        expect(page.locator(".markdown")).to_have_text(["One.", "Two."])
        expect(page.locator(".dock-row")).to_have_text(["Queuedwritten in a tunnel"])
        network.cut()
        expect(page.locator(".banner")).to_contain_text("Reconnecting")
    second.set()
    network.mend()
    finished(page, 2)
    expect(page.locator(".markdown")).to_have_text(["One.", "Two.", "Three."])
    expect(page.locator(".user-text")).to_have_text(["go", "written in a tunnel"])


@pytest.mark.parametrize("is_reloaded", [False, True])
def test_a_message_whose_answer_was_lost_arrives_once(browser, web, product, server, network, is_reloaded):
    page = browser.log_in(web, url=network.url)
    page.on("dialog", lambda dialog: dialog.accept())
    expect(page.get_by_role("button", name="Model")).to_be_visible()
    network.answers_pass.clear()
    say(page, "only once")
    eventually(lambda: server.requests)
    network.cut()
    if is_reloaded:
        page.goto("about:blank")
    network.mend()
    if is_reloaded:
        page.goto(network.url)
    finished(page)
    expect(page.locator(".user-text")).to_have_text(["only once"])
    assert len(product.connect().call("session.list")) == len(server.requests) == 1


def test_a_connection_that_goes_silent_is_replaced(browser, web, product, network):
    page = browser.log_in(web, url=network.url)
    page.clock.install()
    page.reload()
    say(page, "go")
    finished(page)
    network.answers_pass.clear()
    page.clock.run_for(45_000)
    expect(page.locator(".banner")).to_contain_text("Reconnecting")
    network.answers_pass.set()
    say(page, "again")
    finished(page, 2)


@pytest.mark.parametrize("is_crash", [False, True])
def test_the_daemon_restarts_in_mid_stream(browser, web, product, server, is_crash):
    server.script("Before.", Reply("Cut off", hold=server.gate()), "After.")
    page = browser.log_in(web)
    say(page, "first")
    finished(page)
    say(page, "second")
    expect(page.locator(".live")).to_contain_text("Cut off")
    if is_crash:
        product.kill_daemon()
        expect(page.locator(".banner")).to_contain_text("Reconnecting")
        product.daemon()
    else:
        product.cli("daemon", "restart")
    finished(page, 2)
    say(page, "third")
    finished(page, 3)
    expect(page.locator(".ending")).to_have_text(["Done", "Stopped", "Done"])
    expect(page.locator(".turn-error")).to_contain_text(["ended unexpectedly" if is_crash else "stopped or restarted"])
    expect(page.locator(".live > *")).to_have_count(0)
    shown = page.locator("[data-seq]").evaluate_all("(all) => all.map((each) => Number(each.dataset.seq))")
    kinds = ("user.message", "assistant.message", "turn.finished", "notice")
    assert shown == [each["seq"] for each in product.events(session_of(page)) if each["type"] in kinds]


def test_a_page_that_fell_behind_catches_up(browser, web, product, server, network):
    server.script(Reply("Busy.", hold=(gate := server.gate())))
    page, client, resyncs = browser.log_in(web, url=network.url), product.connect(), []
    page.on("websocket", lambda socket: socket.on("framereceived", lambda text: resyncs.append('"resync"' in text)))
    page.reload()
    say(page, "go")
    expect(page.locator(".live")).to_contain_text("Busy.")
    session = session_of(page)
    network.answers_pass.clear()
    for _ in range(12):
        queued = client.call("session.prompt", session=session, text=os.urandom(1_000_000).hex(" ", 4))
        client.call("session.dequeue", session=session, input=queued["input"])
    client.call("session.prompt", session=session, text="the last word")
    network.answers_pass.set()
    expect(page.locator(".dock-row")).to_have_text(["Queuedthe last word"])
    gate.set()
    finished(page, 2)
    expect(page.locator(".markdown")).to_have_text(["Busy.", "Done."])
    assert any(resyncs)


def test_the_page_reloads_after_an_upgrade_and_keeps_its_draft(upgrade, browser, web, product):
    page = browser.log_in(web)
    composer(page).fill("half a thought")
    page.evaluate("window.isOld = true")
    with page.expect_websocket():
        product.cli("daemon", "restart")
    expect(page.locator(".banner")).to_be_empty()
    product.connect().call("session.create", cwd=str(product.project), title="Made since")
    expect(page.get_by_role("link", name="Made since")).to_be_visible()
    assert page.evaluate("window.isOld")

    upgrade()
    upgrade("features/web/assets/chat/view.js", "What shall we work on?", "What is new?")
    product.cli("daemon", "restart")
    expect(page.get_by_text("What is new?")).to_be_visible()
    expect(composer(page)).to_have_value("half a thought")
