"""The SDK's OAuth client, with its tokens kept by the daemon. It has no way to open a browser."""

import dataclasses
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from mcp.client.oauth import (
    Discovery,
    InMemoryOAuthStore,
    OAuthApp,
    OAuthError,
    OAuthSteps,
    RegisteredClient,
    ServerSettings,
    StepContext,
    StoreKey,
    UserAuth,
)

from mendcode.features.mcp.host import network
from mendcode.features.mcp.wire import Peer


class _Store(InMemoryOAuthStore):
    """The SDK takes a lock in the stored tokens before a refresh, so only one is ever sent at a time."""

    def __init__(self, daemon: Peer, remote: Mapping[str, Any]) -> None:
        super().__init__()
        self._daemon, self._url, self._mode = daemon, remote["url"], remote["store"]

    async def get(self, key: StoreKey) -> str | None:
        return await (self._daemon.call("load", url=self._url) if key.kind == "tokens" else super().get(key))

    async def compare_and_set(self, key: StoreKey, expected: str | None, value: str | None, ttl: int | None) -> bool:
        if key.kind != "tokens":
            return await super().compare_and_set(key, expected, value, ttl)
        return bool(await self._daemon.call("swap", url=self._url, expected=expected, value=value, mode=self._mode))


class _Steps(OAuthSteps):
    async def discover(self, ctx: StepContext, /) -> Discovery:
        """An older server may misname itself as the issuer. That misleads nobody while all stays on its own origin."""
        try:
            return await super().discover(ctx)
        except OAuthError as error:
            if error.reason != "issuer_mismatch":
                raise
            lenient = dataclasses.replace(ctx.settings, skip_issuer_metadata_validation=True)
            found = await super().discover(dataclasses.replace(ctx, settings=lenient))
            server = found.authorization_server
            urls = (ctx.server_url, server.issuer, server.token_endpoint, server.authorization_endpoint or "")
            if len({urlsplit(url)[:2] for url in urls}) > 1:
                raise
            return found


async def authority(daemon: Peer, remote: Mapping[str, Any], redirect: str | None = None) -> UserAuth:
    """With a `redirect` address it is for a new login."""
    given, url, store = remote["oauth"], remote["url"], _Store(daemon, remote)

    def made(settings: ServerSettings) -> UserAuth:
        app = OAuthApp(
            "mendcode",
            store=store,
            steps=_Steps(),
            server_settings={url: settings},
            http_client_factory=lambda: network.client(remote["network"]),
        )
        return app.auth(url, user_id="local")

    settings = ServerSettings(
        issuer=given["issuer"] or None,
        resource=given["resource"] or None,
        scopes=given["scopes"] or None,
        redirect_uri=redirect,
        allow_fixed_redirect_uri=bool(given["client_id"]),  # it has to be the one that was registered
    )
    auth = made(settings)
    if not given["client_id"] or not (found := await (auth.discover() if redirect else auth.get_tokens())):
        return auth
    issuer, secret = found.authorization_server.issuer, given["client_secret"] or None
    client = RegisteredClient(issuer=issuer, client_id=given["client_id"], client_secret=secret)
    return made(dataclasses.replace(settings, client=client))
