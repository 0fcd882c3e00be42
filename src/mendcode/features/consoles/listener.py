"""Requests to another machine's listener."""

import contextlib
import json
import re
import socket
from collections.abc import Mapping
from typing import Any, NamedTuple

import anyio

from mendcode.system.errors import UserError
from mendcode.system.http import Http, httpx, read_limited
from mendcode.system.machines import Address, SignIn, why_unreachable
from mendcode.system.text import one_line

_SECONDS = 15
_MAX_ANSWER_BYTES = 64 << 10
_ACCESS = {"read-only": "read-only", "remote": "full access"}


class Denied(UserError):
    """The password or the token is not accepted."""

    kind = "auth"


class Rights(NamedTuple):
    machine: str  # what it calls itself
    access: str
    project: str | None

    @property
    def text(self) -> str:
        return _ACCESS.get(self.access, self.access) + (f", in {self.project} only" if self.project else "")


async def issue_token(address: Address, password: str, environment: Mapping[str, str]) -> tuple[str, Rights]:
    body = {"password": password, "name": one_line(f"terminal on {socket.gethostname()}", 60)}
    answer = await _request(address, "tokens", environment, {}, body)
    return _word(address, answer, "token"), _rights(address, answer)


async def rights_of(sign_in: SignIn, environment: Mapping[str, str]) -> Rights:
    return _rights(sign_in.address, await _request(sign_in.address, "login", environment, sign_in.headers, None))


async def login_link(sign_in: SignIn, environment: Mapping[str, str]) -> str:
    """It logs one browser in, with the token's rights."""
    answer = await _request(sign_in.address, "tickets", environment, sign_in.headers, {})
    return f"{sign_in.address.url}/#ticket={_word(sign_in.address, answer, 'ticket')}"


async def revoke(sign_in: SignIn, environment: Mapping[str, str]) -> None:
    with contextlib.suppress(Denied):  # it is revoked already
        await _request(sign_in.address, "logout", environment, sign_in.headers, {})


async def _request(
    address: Address, route: str, environment: Mapping[str, str], headers: Mapping[str, str], body: object
) -> dict[str, Any]:
    content = None if body is None else json.dumps(body).encode()
    headers = {**headers, "Content-Type": "application/json"}
    url, http = f"{address.url}/api/{route}", Http()
    try:
        with anyio.fail_after(_SECONDS):
            async with http.open(url, environment, idle_seconds=_SECONDS, headers=headers, body=content) as response:
                data, _ = await read_limited(response, _MAX_ANSWER_BYTES)
    except (httpx.HTTPError, OSError) as error:
        raise UserError(why_unreachable(address, error, "`mendcode web`")) from None
    finally:
        await http.close()
    return _answer(address, response.status_code, data)


def _answer(address: Address, status: int, data: bytes) -> dict[str, Any]:
    if 300 <= status < 400:
        raise UserError(f"{address.url} redirects elsewhere, and no secret follows it. Give the final address.")
    try:
        answer = json.loads(data)
    except (ValueError, RecursionError):
        answer = None
    match status, answer:
        case 200, dict():
            return dict(answer)
        case 404 | 405, {"error": str()}:
            raise UserError(f"{address.url} serves no console. Make a token there with `mendcode token create NAME`.")
        case _, {"error": str(text)}:
            raise (Denied if status == 401 else UserError)(f"{address.url} answered: {one_line(text, 300)}")
    raise _foreign(address)


def _rights(address: Address, answer: Mapping[str, Any]) -> Rights:
    match answer:
        case {"machine": str(machine), "access": str(access), "project": str() | None as project}:
            return Rights(one_line(machine, 60), one_line(access, 20), project and one_line(project, 200))
    raise _foreign(address)


def _word(address: Address, answer: Mapping[str, Any], name: str) -> str:
    """It goes into a header or a link."""
    if isinstance(value := answer.get(name), str) and re.fullmatch(r"[\w-]{1,500}", value, re.ASCII):
        return value
    raise _foreign(address)


def _foreign(address: Address) -> UserError:
    return UserError(f"{address.url} does not answer as mendcode's listener does. Check the address.")
