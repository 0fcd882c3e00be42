"""The sandboxed side: one JSON line in, one out. It is run as a file, and imports nothing of mendcode's."""

import json
import re
import sys
import time
from typing import Any

# Blank lines above the script, by which its frames are told from those of the runtime and the API.
_FIRST_LINE = 10_000
_OPENING = '(async function () {"use strict";'
_STACK_BYTES = 1 << 20
_MAX_DEPTH = 64


class _Engine:
    def __init__(self, start: dict[str, Any]) -> None:
        import _quickjs

        self._errors = _quickjs.JSException
        self._context, self._seconds, self._memory = _quickjs.Context(), start["seconds"], start["memory"]
        self._context.set_max_stack_size(_STACK_BYTES)
        self._context.set_memory_limit(self._memory)
        self._context.set_time_limit(self._seconds)
        self._control = self._context.eval(start["runtime"])
        given = {name: start[name] for name in ("at", "seed", "given")} | {"firstLine": _FIRST_LINE}
        self._control("prepare", json.dumps(given), self._context.eval(start["api"]))

    def compile(self, source: str) -> Any:
        return self._context.eval("\n" * _FIRST_LINE + f"{_OPENING}{source}\n}})")

    def step(self, request: dict[str, Any]) -> dict[str, Any]:
        try:
            if "compile" in request:
                self._main = self.compile(request["compile"])
                return {"sent": [], "end": None}
            return self._advance(request)
        except self._errors as error:
            return _failure(str(error))
        except MemoryError:
            return _failure("null")

    def _advance(self, request: dict[str, Any]) -> dict[str, Any]:
        # The engine's own limit is for one job, and a loop of promises is many.
        deadline = time.process_time() + self._seconds
        if "deliver" in request:
            self._control("deliver", json.dumps(request["deliver"]))
        else:
            self._control("run", self._main)
        while self._context.execute_pending_job():
            if time.process_time() > deadline:
                return _failure("InternalError: interrupted")
        try:
            step: dict[str, Any] = json.loads(self._control("take"))
            if _is_shallow(step):
                return step
        except RecursionError:
            pass
        return _failure(f"RangeError: data may be nested {_MAX_DEPTH} levels deep at most")

    def is_nearly_full(self) -> bool:
        return bool(self._context.memory()["malloc_size"] > self._memory * 0.9)


def _failure(printed: str) -> dict[str, Any]:
    """From an exception as the engine prints it: `Name: message`, and then the frames."""
    name, _, message = printed.partition("\n")[0].partition(": ")
    lines = (int(each) - _FIRST_LINE for each in re.findall(r"<input>:(\d+)", printed))
    name, message = ("InternalError", "out of memory") if name == "null" else (name, message)
    error = {"name": name, "message": message, "line": next((each for each in lines if each > 0), 0)}
    return {"sent": [], "end": {"error": error}}


def _is_shallow(value: Any) -> bool:
    level = [value]
    for _ in range(_MAX_DEPTH + 5):  # with the message around the data
        level = [
            inner
            for each in level
            for inner in (each.values() if isinstance(each, dict) else each)
            if isinstance(inner, dict | list)
        ]
        if not level:
            return True
    return False


def _mismatches(request: dict[str, Any]) -> list[str]:
    """Here, and not in the daemon, since a schema's patterns and references can take for ever."""
    import itertools

    from jsonschema import Draft202012Validator, validators
    from referencing import Registry

    schema = request["schema"]
    try:
        kind = validators.validator_for(schema, default=Draft202012Validator)
        kind.check_schema(schema)
        if schema and schema.keys().isdisjoint(kind.VALIDATORS):
            raise ValueError('it allows anything. Write it as {type: "object", properties: {…}}')
        # An empty registry, so that a reference is never fetched.
        errors = kind(schema, registry=Registry()).iter_errors(request["value"]) if "value" in request else ()
        return [f"{each.json_path}: {each.message[-300:]}" for each in itertools.islice(errors, 5)]
    except Exception as error:
        raise ValueError(getattr(error, "message", None) or str(error)) from None


def _answer(engine: _Engine, request: dict[str, Any]) -> dict[str, Any]:
    if "isNearlyFull" in request:
        return {"isNearlyFull": engine.is_nearly_full()}
    if "schema" not in request:
        return engine.step(request)
    try:
        return {"mismatches": _mismatches(request)}
    except ValueError as error:
        return {"problem": str(error)[:300]}


def _serve() -> None:
    engine = _Engine(json.loads(sys.stdin.buffer.readline()))
    for line in sys.stdin.buffer:
        # A script's strings may hold lone surrogates, which nothing else can store.
        answer = json.dumps(_answer(engine, json.loads(line)), ensure_ascii=False).encode(errors="replace")
        sys.stdout.buffer.write(answer + b"\n")
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    sys.path += sys.argv[1:]
    _serve()
