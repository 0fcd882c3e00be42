"""What responses and errors say about limits, and asking for it."""

import datetime
import time

import pytest

from support.exchange import APIS, Raw, Reply, error
from support.limits import HOUR, limited, turn, window

UNIFIED = "anthropic-ratelimit-unified"


def windows(client):
    return {each["name"]: each for each in client.call("limits.list")}


def test_each_providers_headers_become_windows_also_from_a_failed_response(product, server, client):
    start = int(time.time())
    in_two_hours = datetime.datetime.fromtimestamp(start + 2 * HOUR, datetime.UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    headers = {f"{UNIFIED}-5h-utilization": "0.42", f"{UNIFIED}-5h-reset": str(start + HOUR)}
    headers |= {"x-codex-secondary-used-percent": "12.5", "x-codex-secondary-window-minutes": "10080"}
    headers |= {"x-codex-secondary-reset-at": str(start + 5 * HOUR)}
    headers |= {"x-codex-primary-used-percent": "1", "x-codex-primary-window-minutes": "60"}
    headers |= {"x-codex-primary-reset-after-seconds": "1800"}
    headers |= {"x-ratelimit-limit-tokens": "1000", "x-ratelimit-remaining-tokens": "250"}
    headers |= {"x-ratelimit-reset-tokens": "30m0.5s"}
    counted = {"limit": "50", "remaining": "45", "reset": in_two_hours}
    refused = {f"anthropic-ratelimit-input-tokens-{part}": value for part, value in counted.items()}
    server.script(error(503, "Busy", refused | {"retry-after-ms": "0"}), Reply("Hi", headers=headers))
    turn(product, client)
    seen = windows(client)
    assert {name: (each["used"], each["isAllowance"]) for name, each in seen.items()} == {
        "5h": (0.42, True),
        "7d": (0.125, True),
        "1h": (0.01, True),
        "tokens": (0.75, False),
        "input-tokens": (pytest.approx(0.1), True),
    }
    resets = [seen[name]["resetsAt"] / 1000 - start for name in ("5h", "7d", "input-tokens")]
    assert resets == [HOUR, 5 * HOUR, 2 * HOUR]
    assert all(start + 1800 <= seen[name]["resetsAt"] / 1000 <= time.time() + 1801 for name in ("tokens", "1h"))


def test_rubbish_in_headers_is_ignored(product, server, client):
    for rubbish in ("nan", "inf", "-1", "1e999", "9" * 400, "soon", "", "0x10", "4000"):
        shares = (f"{UNIFIED}-5h-utilization", "x-codex-primary-used-percent", "x-ratelimit-remaining-tokens")
        headers = dict.fromkeys(shares, rubbish) | {"x-ratelimit-limit-tokens": "10"}
        headers |= {f"{UNIFIED}-7d-utilization": "0.5", f"{UNIFIED}-7d-reset": rubbish}
        headers |= {f"anthropic-ratelimit-requests-{part}": "2" for part in ("limit", "remaining")}
        server.script(Reply("Hi", headers=headers | {"anthropic-ratelimit-requests-reset": rubbish}))
        assert turn(product, client)["status"] == "completed"
        assert {name: each["resetsAt"] for name, each in windows(client).items()} == {"7d": None, "requests": None}


def test_a_usage_limit_is_told_from_throttling_and_from_spent_credit(product, server, client):
    product.configure(retries=0)
    reset = int(time.time()) + 2 * HOUR
    drained = {"x-ratelimit-limit-requests": "9", "x-ratelimit-remaining-requests": "0"}
    rejected = {f"{UNIFIED}-status": "rejected", f"{UNIFIED}-reset": str(reset), "x-should-retry": "false"}
    in_stream = Raw([{"type": "error", "error": {"type": "usage_limit_exceeded", "resets_at": reset}}])
    for reply, kind, has_reset in [
        (error(429, "Limit", type="usage_limit_reached", resets_at=reset), "usage_limit", True),
        (in_stream, "usage_limit", True),
        (error(429, "Limit", {"x-request-id": "1"}, type="usage_limit_reached", resets_at=[]), "usage_limit", False),
        (error(429, "Limit", rejected), "usage_limit", True),
        (error(429, "Limit", {"retry-after": str(2 * HOUR)}), "usage_limit", True),
        (error(429, "Limit", drained | {"x-ratelimit-reset-requests": "2h"}), "usage_limit", True),
        (error(429, "Limit", drained | {"x-ratelimit-reset-requests": "20s"}), "rate_limit", False),
        (error(429, "Limit", window(0.5) | {f"{UNIFIED}-reset": str(reset)}), "rate_limit", False),
        (error(500, "Broken", rejected | {"x-should-retry": "true"}), "transient", False),
        (error(429, "Pay", {"retry-after": "9999"}, type="insufficient_quota"), "quota", False),
    ]:
        server.script(reply)
        end = turn(product, client, headless=True)
        pause = client.call("limit.status", session=end["session"])["pause"]
        assert (end["errorKind"], bool(pause)) == (kind, kind == "usage_limit"), reply
        resets_at = pause and pause["resetsAt"]
        assert reset <= resets_at / 1000 <= time.time() + 2 * HOUR if has_reset else resets_at is None, reply


def test_a_refusal_is_a_full_window_until_a_request_gets_through(product, server, client):
    server.script(limited())
    turn(product, client, headless=True)
    assert windows(client)["usage"]["used"] == 1
    turn(product, client)
    assert not windows(client)
    reset = (headers := window(0.8))[f"{UNIFIED}-5h-reset"]
    server.script(Reply("Hi", headers=headers), error(429, "Limit", type="usage_limit_reached", resets_at=reset))
    for _ in range(2):
        turn(product, client, headless=True)
    assert {name: each["used"] for name, each in windows(client).items()} == {"5h": 1}


def test_a_probe_is_tiny_charged_and_shared_between_clients(product, server, client):
    server.fallback = Reply("OK", usage=(9, 1, 0), headers=window(0.3))
    other = product.connect()
    for api in APIS:
        probes = [
            each.call("models.probe", **product.place, target=f"{api}/m", everySeconds=HOUR) for each in (client, other)
        ]
        assert [(probe["sent"], probe["problem"]) for probe in probes] == [(True, None), (False, None)]
    assert len(server.requests) == len(APIS) == len(client.call("limits.list"))
    assert all(len(request.raw) < 400 and ":16" in request.raw.decode() for request in server.requests)
    assert client.call("usage.report")["total"]["inputTokens"] == 9 * len(APIS)
    assert "gemini/MODEL" in str(client.refusal("models.probe", **product.place, target="gemini"))


def test_a_probe_backs_off_after_failures(product, server, client):
    def probe(every):
        return client.call("models.probe", **product.place, target="chat", everySeconds=every)

    server.script(*[error(500, "Broken")] * 4, "No headers", limited())
    assert all("Broken" in probe(0)["problem"] for _ in range(4))
    before = time.time()
    assert "tells of no limit" in probe(0)["problem"]
    time.sleep(0.05)
    # Five failures make the wait 32 times as long. Only a machine too slow to tell may have let that pass.
    assert not (early := probe(0.05))["sent"] or time.time() - before > 1.6
    assert (early if early["sent"] else probe(0)) == {"provider": "chat", "sent": True, "failures": 0, "problem": None}
