"""One throwaway context of Chromium, and what can be done in it. It runs in the worker."""

import asyncio
import base64
import contextlib
import time
from collections import deque
from collections.abc import Mapping
from typing import Any

from playwright.async_api import BrowserContext, ConsoleMessage, Dialog, Error, Locator, Page, Request
from playwright.async_api import TimeoutError as SlowError

from mendcode.features.browser.outline import Outline
from mendcode.system.errors import UserError
from mendcode.system.text import one_line

_QUIET_SECONDS = 0.2
_SETTLE_SECONDS = 5
_ACT_MILLISECONDS = 5000
_ENDLESS = ("eventsource", "websocket", "media")
_MOST_MESSAGES = 200
_MOST_NOTES = 10
_MOST_PAGES = 8
_MAX_CHARACTERS = 2_000_000
_HEIGHT, _WHOLE_HEIGHT = 800, 4000


class Pages:
    """The newest page is the one in use; when it closes, that which opened it is again."""

    def __init__(self, context: BrowserContext) -> None:
        self._context = context
        self.outline = Outline()
        self._notes: deque[str] = deque(maxlen=_MOST_NOTES)
        self.is_held = False  # a navigation waits for permission
        self._messages: deque[str] = deque(maxlen=_MOST_MESSAGES)
        self._errors = 0
        self._loading: set[Request] = set()
        self._stirred = 0.0
        self._accepts = False
        context.set_default_timeout(0)  # the daemon keeps the time, and leaves out that which the user takes
        context.on("page", self._adopt)
        context.on("console", self._note_message)
        context.on("weberror", lambda failure: self._log("error", f"Uncaught {failure.error.stack or failure.error}"))
        context.on("dialog", self._answer_dialog)
        context.on("request", self._note_request)
        context.on("requestfinished", self._note_end)
        context.on("requestfailed", self._note_end)

    @property
    def _page(self) -> Page:
        if not self._context.pages:
            raise UserError("No page is open. Open one first.")
        return self._context.pages[-1]

    async def perform(self, given: Mapping[str, Any]) -> dict[str, Any]:
        action, self._accepts = given["action"], given["confirm"]
        self._loading.clear()  # a long poll from before is no reason to wait
        if given["width"] and self._context.pages:
            await self._page.set_viewport_size({"width": given["width"], "height": _HEIGHT})
        try:
            if action == "console":
                messages, self._errors = list(self._messages), 0
                self._messages.clear()
                return {"text": "\n".join(messages) or "The console has nothing new."}
            if action == "screenshot":
                return {"picture": base64.b64encode(await self._screenshot(given)).decode()}
            if action != "read":
                acts = {"open": self._open, "click": self._click, "type": self._type, "press": self._press}
                await acts.get(action, self._back)(given)
                await self._settle()
            return await self._read()
        finally:
            self._accepts = False

    def note(self, text: str) -> None:
        self._notes.append(text)

    def report(self) -> dict[str, Any]:
        """How things stand after an action, whether or not it worked."""
        notes, pages = list(self._notes), self._context.pages
        self._notes.clear()
        return {"url": pages[-1].url if pages else "", "notes": notes, "labels": list(self.outline.labels.items())}

    async def _open(self, given: Mapping[str, Any]) -> None:
        for popup in self._context.pages[1:]:
            await popup.close()
        page = self._page if self._context.pages else await self._context.new_page()
        if given["width"]:
            await page.set_viewport_size({"width": given["width"], "height": _HEIGHT})
        self._messages.clear()
        self._errors = 0
        try:
            response = await page.goto(given["url"], wait_until="commit")
        except Error as error:
            if "net::" in error.message and "ERR_ABORTED" not in error.message:
                await page.close()  # Chromium's error page is on its way, and would cut the next load short
            raise
        if response and not response.ok:
            self._notes.append(f"The server answered HTTP {response.status}.")

    async def _back(self, _given: Mapping[str, Any]) -> None:
        page, before = self._page, self._page.url
        await page.go_back(wait_until="commit")
        if page.url == before and len(self._context.pages) > 1:
            await page.close()

    async def _click(self, given: Mapping[str, Any]) -> None:
        if given["control"]:
            target = await self._control(given["control"])
        else:
            target = self._page.get_by_text(given["text"], exact=True).filter(visible=True)
            if (count := await target.count()) != 1:
                raise UserError(f"{count} elements have exactly that text, so nothing was clicked.")
        await target.click(timeout=_ACT_MILLISECONDS, no_wait_after=True)

    async def _type(self, given: Mapping[str, Any]) -> None:
        if not given["control"]:
            await self._page.keyboard.insert_text(given["text"])
        elif await (target := await self._control(given["control"])).evaluate("node => node.localName") == "select":
            try:
                await target.select_option(label=given["text"], timeout=_ACT_MILLISECONDS / 5)
            except SlowError:
                raise UserError("It is disabled, or has no option with exactly that text.") from None
        else:
            await target.fill(given["text"], timeout=_ACT_MILLISECONDS)
        if given["submit"]:
            await self._page.keyboard.press("Enter")

    async def _press(self, given: Mapping[str, Any]) -> None:
        if given["control"]:
            await (await self._control(given["control"])).focus(timeout=_ACT_MILLISECONDS)
        await self._page.keyboard.press(given["text"])

    async def _screenshot(self, given: Mapping[str, Any]) -> bytes:
        page = self._page
        if given["control"]:
            await (await self._control(given["control"])).scroll_into_view_if_needed(timeout=_ACT_MILLISECONDS)
        if not (given["whole"] and page.viewport_size):
            return await page.screenshot()
        width = page.viewport_size["width"]
        return await page.screenshot(full_page=True, clip={"x": 0, "y": 0, "width": width, "height": _WHOLE_HEIGHT})

    async def _control(self, number: int) -> Locator:
        reference = self.outline.references.get(number)
        if reference and await (target := self._page.locator(f"aria-ref={reference}")).count():
            return target
        raise UserError(f"The page has no control {number} now. Read it again.")

    async def _read(self) -> dict[str, Any]:
        page = self._page
        text = self.outline.text(await page.aria_snapshot_json(mode="ai"))
        if self._errors:
            self._notes.append(f"Errors in the console: {self._errors}.")
        return {"title": (await page.title())[:_MAX_CHARACTERS], "text": text[:_MAX_CHARACTERS]}

    async def _settle(self) -> None:
        """Until the requests that the action set off have ended, and nothing has followed them."""
        started = self._stirred = time.monotonic()
        while self.is_held or self._loading or time.monotonic() - self._stirred < _QUIET_SECONDS:
            if self.is_held:
                started = self._stirred = time.monotonic()
            elif time.monotonic() - started > _SETTLE_SECONDS:
                self._notes.append("The page is still loading.")
                return
            await asyncio.sleep(0.02)

    async def _adopt(self, page: Page) -> None:
        self._turn_page()
        page.on("close", self._turn_page)
        page.on("crash", lambda page: page.close())
        page.on("download", lambda each: self._notes.append(f"The download of {each.suggested_filename} was refused."))
        if len(self._context.pages) > _MOST_PAGES:
            await page.close()
        elif len(self._context.pages) > 1:
            self._notes.append("It opened a new tab, which is now in use. `back` returns.")

    def _turn_page(self, _page: Page | None = None) -> None:
        self.outline.turn_page()
        self._stirred = time.monotonic()

    async def _answer_dialog(self, dialog: Dialog) -> None:
        accepts = self._accepts or dialog.type in ("alert", "beforeunload")
        if dialog.type != "beforeunload":
            outcome = "" if dialog.type == "alert" else " Accepted." if accepts else " Dismissed; `confirm` accepts it."
            self._notes.append(f"The page showed a dialog ({dialog.type}): {one_line(dialog.message, 500)}{outcome}")
        with contextlib.suppress(Error):  # its page has closed
            await (dialog.accept(dialog.default_value) if accepts else dialog.dismiss())

    def _note_request(self, request: Request) -> None:
        if request.resource_type not in _ENDLESS:
            self._loading.add(request)

    def _note_end(self, request: Request) -> None:
        self._loading.discard(request)
        self._stirred = time.monotonic()

    def _note_message(self, message: ConsoleMessage) -> None:
        url, line = message.location["url"], message.location["lineNumber"]
        if not (url.endswith("/favicon.ico") and message.text.startswith("Failed to load")):  # no page asked for it
            place = f" ({url}{f':{line + 1}' * bool(line)})" if url and message.type in ("error", "warning") else ""
            self._log(message.type, message.text + place)

    def _log(self, level: str, text: str) -> None:
        self._errors += level == "error"
        self._messages.append(f"{level}: {text[: _MAX_CHARACTERS // _MOST_MESSAGES]}")
