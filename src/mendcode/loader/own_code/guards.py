"""Calling an extension's function so that only the extension pays for its faults."""

import asyncio
import contextlib
import inspect
import os
from collections.abc import AsyncIterator, Callable, Iterator
from typing import Any

from mendcode.system.errors import UserError

Check = Callable[[Any], Any]  # returns the result as the kernel may use it, or raises `TypeError`


class Guard:
    """`fail` switches the extension off. The `usual` errors are how a function refuses something, and are no fault."""

    def __init__(self, fail: Callable[[BaseException], UserError], *usual: type[Exception]) -> None:
        self._fail = fail
        self._usual: tuple[type[Exception], ...] = (UserError, OSError, *usual)

    @contextlib.contextmanager
    def loading(self) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as error:
            raise self._fail(error) from None

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        try:
            yield
        except self._usual:
            raise
        except asyncio.CancelledError as error:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            raise self._fail(error) from None  # of something that it awaited; nobody has cancelled the caller
        except (Exception, SystemExit) as error:
            raise self._fail(error) from None

    def plain(self, function: Callable[..., Any], check: Check = lambda result: result) -> Callable[..., Any]:
        def guarded(*given: Any) -> Any:
            with self.running():
                if inspect.iscoroutine(result := function(*given)):
                    result.close()
                    raise TypeError(f"{_name(function)} cannot wait, so it must not be `async`")
                return _checked(function, check, result)

        return guarded

    def awaited(self, function: Callable[..., Any], check: Check = lambda result: result) -> Callable[..., Any]:
        async def guarded(*given: Any) -> Any:
            with self.running():
                if not inspect.isawaitable(result := function(*given)):
                    raise TypeError(f"{_name(function)} must be `async`")
                return _checked(function, check, await result)

        return guarded

    def either(self, function: Callable[..., Any], check: Check) -> Callable[..., Any]:
        def guarded(*given: Any) -> Any:
            with self.running():
                if inspect.isawaitable(result := function(*given)):
                    return self.awaited(lambda: result, check)()
                return _checked(function, check, result)

        return guarded

    def yielding(self, function: Callable[..., Any], check: Check) -> Callable[..., AsyncIterator[Any]]:
        async def guarded(*given: Any) -> AsyncIterator[Any]:
            with self.running():
                async for item in function(*given):
                    yield _checked(function, check, item)

        return guarded

    def surrounding(self, function: Callable[..., Any]) -> Callable[..., Any]:
        @contextlib.asynccontextmanager
        async def guarded(*given: Any) -> AsyncIterator[None]:
            with self.running():
                async with function(*given):
                    yield

        return guarded


def one(kind: type, *, or_none: bool = False) -> Check:
    def check(result: Any) -> Any:
        if not (isinstance(result, kind) or (or_none and result is None)):
            raise TypeError(f"must give a {kind.__name__}{' or None' * or_none}, not {type(result).__name__}")
        # Annotations are not enforced, and the kernel would only stumble over such a field later.
        for field, wanted in getattr(kind, "__annotations__", {}).items() if result is not None else ():
            if wanted in (str, str | None) and not isinstance(getattr(result, field), wanted):
                raise TypeError(f"must give a {kind.__name__} whose `{field}` is text")
        return result

    return check


def many(kind: type) -> Check:
    def check(result: Any) -> list[Any]:
        if isinstance(result, str | kind) or not hasattr(result, "__iter__"):
            raise TypeError(f"must give a list of {kind.__name__}, not {type(result).__name__}")
        return [*map(one(kind), result)]

    return check


def _checked(function: Callable[..., Any], check: Check, result: Any) -> Any:
    try:
        return check(result)
    except TypeError as error:
        raise (error if not str(error).startswith("must ") else TypeError(f"{_name(function)} {error}")) from None


def _name(function: Callable[..., Any]) -> str:
    """A wrong result leaves no traceback, so this says where the function is."""
    code = getattr(function, "__code__", None)
    return f"`{code.co_name}` at {os.path.basename(code.co_filename)}:{code.co_firstlineno}" if code else "a handler"
