"""The SDK's errors, in words for a person."""

import contextlib
import re
from collections.abc import Iterator, Sequence

import httpx2
from mcp.client.oauth import AuthorizationRequiredError, OAuthError, PreRegistrationRequiredError
from mcp.shared.exceptions import ConnectionClosedError, MCPError
from pydantic import ValidationError

from mendcode.features.mcp.wire import LOST, NEEDS_LOGIN, NOT_DELIVERED, failure
from mendcode.system.errors import UserError

REFUSED = "refused"  # by the server itself, with an error of the protocol's
_SCOPE = re.compile(r"[\w:./@+-]{1,200}")  # it is put in a command for the user to run
_ADVICE = {
    401: "Check its token",
    403: "Check its token",
    404: "Check its address",
    405: 'Check its address, or give it the type "sse" if it is an older server',
}
# The SDK's own messages for these name its Python arguments.
_REASONS = {
    "access_denied": "access was not granted",
    "insecure_server_url": "a login is sent only over https, or to this machine",
    "resource_mismatch": "it asks for a token that is meant for another address. If that is right, set `oauthResource`",
    "pkce_not_advertised": "its authorization server does not offer PKCE, which the protocol requires",
    "issuer_not_listed": "it names another authorization server than `oauth.issuer`",
}


@contextlib.contextmanager
def plain_errors() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise explained(error) from None


def innermost(error: BaseException) -> BaseException:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error.__cause__ if isinstance(error, MCPError) and error.__cause__ else error


def explained(error: BaseException, rejected: Sequence[httpx2.Response] = (), granted: Sequence[str] = ()) -> UserError:
    """`rejected` has the failed HTTP responses to the request. For a login, the text is the options that it needs."""
    error = innermost(error)
    if isinstance(error, AuthorizationRequiredError):
        wanted = error.challenge.scopes if error.challenge and error.challenge.insufficient_scope else ()
        scopes = ",".join(filter(_SCOPE.fullmatch, dict.fromkeys([*granted, *wanted])))
        return failure(NEEDS_LOGIN, f" --scopes {scopes}" if wanted else "")
    if isinstance(error, OAuthError):
        return _of_oauth(error)
    if isinstance(error, UserError):
        return error
    if isinstance(error, httpx2.HTTPStatusError):
        return _of_response(error.response, "")
    if isinstance(error, httpx2.HTTPError | OSError):
        return failure(LOST, f"it could not be reached ({str(error) or type(error).__name__})")
    if isinstance(error, ConnectionClosedError):
        return failure(LOST, f"the connection was lost ({error})")
    if isinstance(error, MCPError):
        return _of_response(rejected[-1], str(error)) if rejected else failure(REFUSED, str(error)[:2000] or "an error")
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return UserError(f"its answer is not valid MCP ({'.'.join(map(str, first['loc']))}: {first['msg']})")
    return UserError((str(error) if type(error) is RuntimeError else f"{type(error).__name__}: {error}")[:500])


def _of_response(response: httpx2.Response, said: str) -> UserError:
    status = response.status_code
    said = "" if said in ("Server returned an error response", "Not Found", "") else f" ({said[:500]})"
    text = ". ".join(filter(None, [f"it answered HTTP {status}{said}", _ADVICE.get(status)]))
    # The protocol says 404 for a forgotten session, but many servers say 400.
    if status in (400, 404) and "mcp-session-id" in response.request.headers:
        return failure(NOT_DELIVERED, text)
    return failure(REFUSED if status in (400, 404, 405) else "failed", text)


def _of_oauth(error: OAuthError) -> UserError:
    if isinstance(error, PreRegistrationRequiredError):
        return UserError(
            f"{error.issuer} registers no clients itself. Register one there with the redirect address "
            "http://localhost:PORT/callback, then add the server with --client-id ID --callback-port PORT"
        )
    if isinstance(error.__cause__, UserError):  # from the store
        return UserError(str(error.__cause__))
    return UserError(_REASONS.get(error.reason) or str(error)[:500])
