"""One session's browser, from its launch until it is closed or idle."""

import asyncio
import contextlib
import tempfile
import time
from collections.abc import Mapping
from typing import Any

import anyio

from mendcode.api.daemon import Context, UserError
from mendcode.api.daemon.sites import Sites, plain_url
from mendcode.features.browser import chromium
from mendcode.features.browser.gate import Gate
from mendcode.system.http import httpx

SECONDS = 30
_IDLE_SECONDS = 540  # just before the worker would end by itself
_MOST_NAVIGATIONS = 30
_CLOSE_SECONDS = 2


class Visit:
    def __init__(self, context: Context) -> None:
        self._worker = context.worker(f"{__package__}.driver", context.session)
        self._gate = Gate(context.workspace.environment, lambda effects: self._context.denies("browser", effects))
        self._context = context  # of the latest call, whose rules hold until the next
        self._ending, self._ended = asyncio.Event(), asyncio.Event()
        self._used: float | None = None  # None during a call
        self._visited = Sites("browser")
        self.site: httpx.URL | None = None  # where the page in use came from
        self.labels: dict[int, str] = {}

    @property
    def is_over(self) -> bool:
        return self._ending.is_set()

    async def start(self) -> None:
        context = self._context
        ready: asyncio.Future[tuple[int, str]] = asyncio.get_running_loop().create_future()
        context.background("Headless browser", lambda: self._live(ready), kind="browser")
        try:
            port, folder = await asyncio.shield(ready)
            await self._worker.ask({"launch": chromium.launch_options(context.workspace, folder) | {"port": port}})
        except BaseException:
            await self.close()
            raise

    def end(self) -> None:
        self._ending.set()

    async def close(self) -> None:
        self.end()
        with anyio.CancelScope(shield=True):
            await self._ended.wait()

    async def _live(self, ready: asyncio.Future[tuple[int, str]]) -> None:
        try:
            async with contextlib.AsyncExitStack() as held:
                folder = held.enter_context(tempfile.TemporaryDirectory(prefix="mendcode-", ignore_cleanup_errors=True))
                held.push_async_callback(self._stop_worker)
                ready.set_result((await held.enter_async_context(self._gate.listening()), folder))
                while not self.is_over and (self._used is None or time.monotonic() < self._used + _IDLE_SECONDS):
                    with anyio.move_on_after(_IDLE_SECONDS - (time.monotonic() - self._used if self._used else 0)):
                        await self._ending.wait()
        except OSError as error:
            if not ready.done():
                ready.set_exception(error)
        finally:
            self.end()
            self._ended.set()

    async def _stop_worker(self) -> None:
        self.end()
        with anyio.CancelScope(shield=True):
            if self.site:  # asked nicely, Chromium takes its temporary files with it
                with anyio.move_on_after(_CLOSE_SECONDS), contextlib.suppress(UserError):
                    await self._worker.ask({"close": True})
            await self._worker.stop()

    async def perform(self, context: Context, given: Mapping[str, Any]) -> dict[str, Any]:
        self._context, self._used = context, None
        try:
            outcome = await self._see_through(context, given)
            self.labels, failures = dict(outcome["labels"]), self._failures()
            if is_known := outcome["url"].startswith(("http:", "https:")):
                # A page can change its address without a request, a load can be called off, and a tab can close.
                await self._enter(context, outcome["url"], self._visited)
            self._gate.end_action(is_page_known=is_known)
        except BaseException:
            self._gate.end_action(is_page_known=False)
            raise
        finally:
            self._used = time.monotonic()
        if outcome["refusals"] and given["action"] == "open" and "error" in outcome:
            raise outcome["refusals"][0][1]
        outcome["notes"][:0] = (
            f"The page was kept from going to {url[:200]}. {why}" for url, why in outcome["refusals"]
        )
        if error := outcome.get("error"):
            error = failures.pop() if "ERR_SOCKS" in error and failures else error
            raise UserError("\n".join([error, *outcome["notes"], *failures]))
        outcome["notes"] += failures
        return outcome

    async def _see_through(self, context: Context, given: Mapping[str, Any]) -> dict[str, Any]:
        request: dict[str, Any] = {"perform": given}
        left, navigations, refusals = float(SECONDS), 0, list[tuple[str, UserError]]()
        while left > 0 and navigations <= _MOST_NAVIGATIONS and not self.is_over:
            started, answer = time.monotonic(), dict[str, Any]()
            with anyio.move_on_after(left):
                answer = await self._worker.ask(request)
            left, request = left - (time.monotonic() - started), {}
            if outcome := answer.get("outcome"):
                return dict(outcome, refusals=refusals)
            if answer.get("isGone"):
                break
            if "held" in answer:
                (name, url), navigations = answer["held"], navigations + 1
                request = {"release": name, "isAllowed": True}
                try:
                    await self._enter(context, url, self._without_asking(given), name)
                except UserError as refusal:
                    request["isAllowed"] = False
                    refusals.append((url, refusal))
        await self.close()
        if left <= 0:
            raise UserError(f"The page did not answer in {SECONDS} seconds, so the browser was closed.")
        if navigations > _MOST_NAVIGATIONS:
            raise UserError("The page keeps going somewhere else, so the browser was closed.")
        raise UserError("The browser has ended, and its cookies with it. Open the page again.")

    def _without_asking(self, given: Mapping[str, Any]) -> Sites:
        """Not every site visited so far: one page could then send a form to any of them."""
        sites = Sites("browser", plain_url(given["url"]) if given["action"] == "open" else None)
        if site := self.site:
            sites.approved |= {
                (site, is_private) for url, is_private in self._visited.approved if url.netloc == site.netloc
            }
        return sites

    async def _enter(self, context: Context, address: str, sites: Sites, held: str | None = None) -> None:
        found = await sites.admit(context, url := plain_url(address))
        if held and (hosts := self._gate.allowed_beside(url, found)):
            with anyio.move_on_after(SECONDS) as limit:
                await self._worker.ask({"closeTabs": {"hosts": hosts, "held": held}})
            if limit.cancelled_caught:
                raise UserError("A public page in another tab would not close.")
        self._gate.enter(url, found)
        self._visited.approved |= sites.approved
        self.site = url.copy_with(raw_path=b"/")

    def _failures(self) -> list[str]:
        failures, self._gate.failures = self._gate.failures, {}
        return [f"No connection to {place}: {why}." for place, why in failures.items()]
