"""The worker that holds Playwright and one session's Chromium, so that the daemon holds neither.

No request is kept waiting for long. It is answered with the action's outcome, with `held` for a navigation that needs
permission first, or with nothing yet.
"""

import asyncio
import contextlib
import os
import re
import threading
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from playwright.async_api import Error, async_playwright

from mendcode.features.browser import NOWHERE
from mendcode.features.browser.pages import Pages
from mendcode.system.errors import UserError
from mendcode.system.serving import serve

_SLICE_SECONDS = 0.5
_WIND_DOWN_SECONDS = 0.5  # a tab is reported closed a little before its scripts and requests end
# All traffic goes through the gate, which looks names up itself. Chromium's own calls home therefore find nothing.
_FLAGS = [
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-quic",
    f"--autofill-server-url=https://{NOWHERE}/",  # it describes each form to Google, through the page's own proxy
]
_NO_SANDBOX = (
    "Chromium could not start its sandbox, which some containers do not allow. "
    'The user can set "browser": {"sandbox": false}, to do without.'
)


class Driver:
    def __init__(self) -> None:
        self._pages: Pages | None = None
        self._action: asyncio.Task[dict[str, Any]] | None = None
        self._held: dict[str, tuple[str, str]] = {}  # the address and the tab of each paused request
        self._changed = asyncio.Event()

    async def answer(self, request: Mapping[str, Any]) -> dict[str, Any]:
        try:
            if "launch" in request:
                await self._launch(**request["launch"])
            elif "close" in request:
                await self._browser.close()
            elif "closeTabs" in request:
                await self._close_tabs(**request["closeTabs"])
            else:
                return await self._advance(request)
        except Error as error:
            raise UserError(_said(error)) from None
        return {}

    async def _launch(self, program: str, port: int, folder: str, variables: dict[str, Any], sandbox: bool) -> None:
        os.environ["TMPDIR"] = os.environ["TEMP"] = folder  # for the profile that Playwright makes
        # Node.js would make the pipe that carries our answers non-blocking, and a long one would then be cut.
        with open(os.devnull, "w") as nowhere, contextlib.redirect_stderr(nowhere):
            playwright = await async_playwright().start()
        try:
            self._browser = await playwright.chromium.launch(
                executable_path=program, args=_FLAGS, env=variables, chromium_sandbox=sandbox
            )
        except Error as error:
            if sandbox and re.search("sandboxing failed|No usable sandbox", error.message):
                raise UserError(_NO_SANDBOX) from None
            last_words = re.findall(r"\[err\] (.+)", error.message)[-3:]
            raise UserError("\n".join([f"{program} did not start: {_said(error)}", *last_words])) from None
        self._browser.on("disconnected", lambda _browser: self._changed.set())
        # Unlike Playwright's routes, this sees each step of a redirect, and a new tab's first request.
        self._session = await self._browser.new_browser_cdp_session()
        self._session.on("Fetch.requestPaused", self._hold)
        await self._session.send("Fetch.enable", {"patterns": [{"resourceType": "Document"}]})
        context = await self._browser.new_context(
            proxy={"server": f"socks5://127.0.0.1:{port}", "bypass": "<-loopback>"},
            viewport={"width": 1280, "height": 800},
            accept_downloads=False,
            service_workers="block",
        )
        self._pages = Pages(context)

    async def _advance(self, request: Mapping[str, Any]) -> dict[str, Any]:
        if not (pages := self._pages) or not self._browser.is_connected():
            return {"isGone": True}
        self._changed.clear()
        if given := request.get("perform"):
            if self._action:
                self._action.cancel()  # its call was interrupted
            for stale in list(self._held) if given["action"] == "open" else ():
                await self._release(pages, stale, is_allowed=False)
            self._action = asyncio.create_task(pages.perform(given))
            self._action.add_done_callback(self._note_end)
        if "release" in request:
            await self._release(pages, request["release"], is_allowed=request["isAllowed"])
        assert self._action
        if not (self._held or self._action.done()):
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._changed.wait(), _SLICE_SECONDS)
        if not self._browser.is_connected():
            return {"isGone": True}
        for name, (url, _tab) in self._held.items():
            return {"held": (name, url)}
        if not self._action.done():
            return {}
        try:
            outcome = self._action.result()
        except (Error, UserError) as error:
            try:
                await self._tabs()  # a Chromium that dies loses its pages before it is known to have gone
            except Error:
                return {"isGone": True}
            outcome = {"error": _said(error) if isinstance(error, Error) else str(error)}
        return {"outcome": outcome | pages.report()}

    def _note_end(self, action: asyncio.Task[dict[str, Any]]) -> None:
        if not action.cancelled():
            action.exception()  # nobody asks for that of an interrupted call
        self._changed.set()

    async def _hold(self, paused: Mapping[str, Any]) -> None:
        assert self._pages
        with contextlib.suppress(Error):  # it was called off meanwhile
            if paused["frameId"] in await self._tabs():  # a tab has the id of its top frame
                self._held[paused["requestId"]] = paused["request"]["url"], paused["frameId"]
                self._pages.is_held = True
                self._changed.set()
            else:
                await self._session.send("Fetch.continueRequest", {"requestId": paused["requestId"]})

    async def _tabs(self) -> dict[str, str]:
        """The address of each, by its id."""
        targets = (await self._session.send("Target.getTargets"))["targetInfos"]
        return {each["targetId"]: each["url"] for each in targets if each["type"] == "page"}

    async def _close_tabs(self, hosts: list[str], held: str) -> None:
        """All but those from these hosts, and the one whose request is held."""
        if not (pages := self._pages):
            return  # this process is new, as its next answer tells
        tabs, spared = await self._tabs(), self._held[held][1]
        if unwanted := {tab for tab, url in tabs.items() if tab != spared and urlsplit(url).hostname not in hosts}:
            pages.note("The other tabs were closed, since a public page may not be open beside a private one.")
            for tab in unwanted:
                with contextlib.suppress(Error):  # it has closed by itself
                    await self._session.send("Target.closeTarget", {"targetId": tab})
            while unwanted & (await self._tabs()).keys():
                await asyncio.sleep(0.02)
            await asyncio.sleep(_WIND_DOWN_SECONDS)
            self._held = {name: each for name, each in self._held.items() if each[1] not in unwanted}

    async def _release(self, pages: Pages, name: str, *, is_allowed: bool) -> None:
        del self._held[name]
        pages.is_held = bool(self._held)
        with contextlib.suppress(Error):
            if is_allowed:
                pages.outline.turn_page()
                await self._session.send("Fetch.continueRequest", {"requestId": name})
            else:  # for this reason alone, Chromium stays on the page that it has
                await self._session.send("Fetch.failRequest", {"requestId": name, "errorReason": "Aborted"})


def _said(error: Error) -> str:
    """Its first line, and the last thing that Playwright was waiting for."""
    first = re.sub(r"^\w+\.\w+: (Error: )?", "", error.message.partition("\n")[0])
    obstacles = re.findall(r"- (element is not \w+|<.* intercepts pointer events)", error.message)
    return f"It could not be done: {obstacles[-1]}." if obstacles else first


if __name__ == "__main__":
    loop, driver = asyncio.new_event_loop(), Driver()
    threading.Thread(target=loop.run_forever, daemon=True).start()  # pages go on between requests
    serve(lambda request: asyncio.run_coroutine_threadsafe(driver.answer(request), loop).result())
