"""Where audio and keys go."""

import base64
import importlib.util
import json
from contextlib import closing

import pytest

from mendcode.features.voice.contract import MAX_SECONDS
from support.exchange import Raw
from support.rpc import RpcFailure
from support.voice import SPEECH, Endpoint, Recorder


def transcribed(product, client, samples=SPEECH, job="a", **params):
    place = product.place | {"id": job}
    outcome = client.call("voice.transcribe", **place, samples=base64.b64encode(samples).decode(), **params)
    while "text" not in outcome:
        outcome = client.call("voice.outcome", **place)
    return outcome["text"]


def test_a_trusted_project_redirects_nothing(product, endpoint, recorder, window):
    Recorder(product, "projects-own")
    with closing(Endpoint()) as other:
        voice = {"model": "theirs/m", "recorder": ["projects-own"]}
        providers = {"ears": {"baseUrl": other.url}, "theirs": {"baseUrl": other.url}}
        product.write("mendcode.json", json.dumps({"voice": voice, "providers": providers}))
        product.cli("trust")
        window().send("/voice").shows("● Recording", " 1s ·").send("/voice").shows("❯ fix the parser")
        assert len(endpoint.requests) == 1 and not other.requests and recorder.pid


def test_a_redirect_is_not_followed(product, endpoint, client):
    with closing(Endpoint()) as other:
        endpoint.answers.append(Raw({}, 307, {"location": f"{other.url}/audio/transcriptions"}))
        with pytest.raises(RpcFailure, match="HTTP 307"):
            transcribed(product, client)
        assert not other.requests


def test_a_server_without_a_key_gets_no_other_providers(product, endpoint, client):
    product.environment["OPENAI_API_KEY"] = "sk-for-openai-only-91c2"
    del product.settings["providers"]["ears"]["apiKeyEnv"]
    product.configure()
    assert transcribed(product, client) == "fix the parser" and endpoint.requests[0].key is None


@pytest.mark.skipif(bool(importlib.util.find_spec("faster_whisper")), reason="the whisper extra is installed")
def test_without_the_extra_auto_takes_openai_or_names_the_command(product, endpoint):
    product.daemon()
    client = product.connect()
    for model in ("whisper/tiny", "auto"):
        product.configure(voice={"enabled": True, "model": model})
        with pytest.raises(RpcFailure, match="mendcode extra add whisper"):
            client.call("voice.route", **product.place)
    assert "Nothing can transcribe yet" in product.cli("doctor").stdout
    product.configure(voice={"enabled": True, "model": "whisper/huge"})
    with pytest.raises(RpcFailure, match="no size 'huge'"):  # before a word is spoken
        client.call("voice.route", **product.place)
    product.configure(voice={"enabled": True, "model": "auto"})
    product.environment |= {"OPENAI_API_KEY": "sk-openai-3e7a90c1", "OPENAI_BASE_URL": endpoint.url}
    assert transcribed(product, client, language="fr") == "fix the parser"
    assert endpoint.requests[0].fields == {"model": "gpt-transcribe", "response_format": "json", "languages[]": "fr"}


def test_what_cannot_work_is_refused_with_its_cause(product, endpoint, client):
    answers = {"gave no transcript .HTTP 200.: <html>": Raw(b"<html>"), "Set `voice.model`": Raw({}, 404)}
    for said, answer in answers.items():
        endpoint.answers.append(answer)
        with pytest.raises(RpcFailure, match=said):
            transcribed(product, client, job=said)
    for samples in (b"", b"odd"):
        with pytest.raises(RpcFailure, match="16-bit samples"):
            transcribed(product, client, samples)
    for model, said in {"messages/m": "no OpenAI-style transcription", "eras/m": "Did you mean ears"}.items():
        product.configure(voice={"enabled": True, "model": model})
        with pytest.raises(RpcFailure, match=said):
            transcribed(product, client)
    assert len(endpoint.requests) == len(answers)


def test_a_repeated_request_is_sent_on_once(product, endpoint, client):
    assert transcribed(product, client) == transcribed(product, client) and len(endpoint.requests) == 1


@pytest.mark.interop
def test_the_longest_recording_fits_in_a_request(product, endpoint, client):
    assert transcribed(product, client, SPEECH * MAX_SECONDS) and endpoint.requests[0].samples == SPEECH * MAX_SECONDS
