import pytest

from support.browser import overflows, photograph, small_targets
from support.console import choose, expect, finished, press, say, session_of, sidebar
from support.crew import Crew, task
from support.exchange import call

pytestmark = pytest.mark.interop


def test_a_command_is_shown_whole_then_denied_with_a_reason_or_allowed(browser, web, product, server, screen):
    sly = f"touch safe\u202e\u200b\u00a0\x1b[2K\r {'a' * 300}\n\n\nrm -r important"
    server.script(call("shell", command=sly), call("shell", command="mkdir build"), call("shell", command="touch out"))
    page = browser.log_in(web, screen=screen)
    expect(page).to_have_title("New session · mendcode")
    say(page, "Clean up the build")
    spelt = "touch safe\\u202e\\u200b\\u00a0\\u001b[2K\\r " + "a" * 300 + "\n\n\nrm -r important"
    assert page.locator(".command").text_content() == spelt
    expect(page.locator(".request")).to_contain_text("The command has 4 lines.")
    expect(page).to_have_title("(1) Waiting for you · Clean up the build · mendcode")
    assert not overflows(page)
    assert screen == "desktop" or not small_targets(page)
    page.get_by_label("Reason for denying").fill("That deletes too much")
    press(page, "Deny")

    expect(page.locator(".command")).to_have_text("mkdir build")
    expect(page.locator("#announcer")).to_contain_text("Approval needed for shell: mkdir build")
    assert "That deletes too much" in server.requests[-1].results[-1]
    expect(page.locator(".tool").first).to_contain_text("not run")
    expect(page.get_by_role("button", name="Always allow")).to_be_enabled()
    photograph(page, "approval")
    page.get_by_role("button", name="Always allow").click()
    expect(page.locator(".command")).to_have_text("touch out")
    press(page, "Allow for the session")
    finished(page)
    expect(page).to_have_title("Clean up the build · mendcode")
    answers = [each["answer"]["choice"] for each in product.events(session_of(page)) if "answer" in each]
    assert answers == ["deny", "always", "session"]
    assert (product.project / "build").is_dir()


def test_a_diff_is_shown_whole_before_it_is_allowed(browser, web, product, server, screen):
    product.configure(permissionMode="ask")
    product.write("notes.md", "-- old\nkept\n")
    lines = ["++ new", "kept", *(f"line {number}" for number in range(60)), "admin\u202e = True"]
    server.script(call("read", path="notes.md"), call("write", path="notes.md", content="\n".join(lines) + "\n"))
    page = browser.log_in(web, screen=screen)
    say(page, "go")
    expect(page.locator(".request .added .diff-code")).to_have_text(["++ new", *lines[2:-1], "admin\\u202e = True"])
    expect(page.locator(".request .removed .diff-code")).to_have_text(["-- old"])
    expect(page.locator(".request .target")).to_have_text("notes.md")
    expect(page.locator(".request .target")).to_be_in_viewport()
    photograph(page, "diff")
    press(page, "Waiting for you")
    expect(page.get_by_role("button", name="Allow once")).to_be_in_viewport()
    press(page, "Allow once")
    finished(page)
    assert page.locator(".diff-line").count() < 20
    press(page, "Show the whole diff")
    expect(page.locator(".diff-line")).to_have_count(64)


def test_questions_take_an_option_free_text_or_no_answer(browser, web, server, screen):
    asked = [call("question", question=f"Which store for {each}?", options=["SQLite", "Postgres"]) for each in "abc"]
    server.script(*asked)
    page = browser.log_in(web, screen=screen)
    say(page, "go")
    expect(page.get_by_role("button", name="Postgres")).to_be_enabled()
    photograph(page, "question")
    press(page, "Postgres")
    expect(page.locator(".question")).to_have_text("Which store for b?")
    page.get_by_label("Your answer").fill("Plain files")
    page.keyboard.press("Enter")
    expect(page.locator(".question")).to_have_text("Which store for c?")
    press(page, "Skip")
    finished(page)
    first, second, third = server.requests[-1].results
    assert "Postgres" in first
    assert "Plain files" in second
    assert "Postgres" not in third


def test_a_plan_is_read_as_markdown_and_its_answer_sets_the_mode(browser, web, server):
    server.script(call("submit_plan", plan="# Add f\n\n1. Write `f`.\n2. Test it."))
    page = browser.log_in(web)
    choose(page, "Permission mode", "plan")
    expect(page.get_by_role("button", name="Permission mode: plan")).to_be_visible()
    say(page, "go")
    expect(page.locator(".request li")).to_have_text(["Write f.", "Test it."])
    photograph(page, "plan")
    page.locator(".options button").first.click()
    expect(page.get_by_role("button", name="Permission mode: smart")).to_be_visible()


def test_a_childs_request_is_answered_in_its_parent(browser, web, product, server, screen):
    crew = Crew(server)
    crew.script("top", task("kid", description="Make the file"))
    crew.script("kid", call("shell", command="touch made"), "It is **made**.")
    page = browser.log_in(web, screen=screen)
    say(page, "<top>")
    expect(page.locator(".request")).to_contain_text("From general: Make the file")
    page.reload()
    expect(page.locator(".child")).to_contain_text("Needs your answer")
    expect(page).to_have_title("(1) Waiting for you · <top> · mendcode")
    photograph(page, "child")
    press(page, "Allow once")
    finished(page)
    assert (product.project / "made").exists()
    expect(page.locator(".child-words")).to_contain_text("It is made.")

    page.locator(".child a").click()
    expect(page.locator("h1")).to_have_text("Make the file")
    page.get_by_role("link", name="Parent session").click()
    expect(page.locator("h1")).to_have_text("<top>")
    expect(sidebar(page).locator("li")).to_have_count(1)
