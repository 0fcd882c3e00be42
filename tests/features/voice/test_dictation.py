"""/voice in a real terminal."""

from contextlib import closing

import pytest

from support.exchange import Raw, Reply
from support.product import KEY, eventually, is_alive
from support.remote import Laptop
from support.voice import SILENCE, SPEECH, Recorder
from support.web import Web
from support.window import READY

VOICE = ("ctrl+x", "v")


def record(only):
    return only.press(*VOICE).shows("● Recording", " 1s · ctrl+x v finish · esc cancel")


def dictate(only):
    return record(only).press(*VOICE)


def holds_audio(product):
    files = (path for folder in (product.home, product.data, product.project) for path in folder.rglob("*"))
    files = [*files, *(product.root / "tmp").rglob("*")]
    return any(SPEECH[12000:12200] in path.read_bytes() for path in files if path.is_file())


def test_it_is_off_until_asked_for_and_then_says_where_audio_goes(product, endpoint, recorder, window):
    product.configure(voice={"model": "ears/listener"})
    only = window().press(*VOICE).shows("Voice is off. /voice on")
    only.send("/voice on").shows(f"ctrl+x v records. Audio goes to {endpoint.url}/audio/transcriptions")
    only.send("/voice language klingon").shows("takes a code such as en")
    only.send("/voice language pt-BR").shows("The language is pt")
    only.send("/voice status").shows("ready", "arecord", "ears/listener", "5m")
    assert product.saved()["voice"] == {"model": "ears/listener", "enabled": True, "language": "pt"}
    product.configure(voice={"enabled": True, "model": "eras/listener"})
    only.press("escape").shows(READY).send("/voice status").shows("cannot work yet", "Did you mean", without="ready")
    assert not recorder.pid


def test_the_text_lands_at_the_cursor_unsent(product, server, endpoint, recorder, window):
    product.settings["voice"]["language"] = "de"
    product.configure()
    only = window().press("pleasenow", "left", "left", "left")
    dictate(only).shows("❯ please fix the parser now", without="Transcribing")
    dictate(only.press(".", "left")).shows("❯ please fix the parser fix the parser.now")
    request = endpoint.requests[0]
    assert (request.path, request.samples) == ("/v1/audio/transcriptions", SPEECH)
    assert request.fields == {"model": "listener", "response_format": "json", "language": "de"}
    assert request.key == f"Bearer {product.environment['EARS_KEY']}" and KEY not in recorder.environment
    assert not server.requests and not is_alive(recorder.pid) and not holds_audio(product)


@pytest.mark.parametrize("heard", ["!touch made", "/quit"])
def test_what_is_heard_is_never_a_command(product, server, endpoint, recorder, window, heard):
    endpoint.answers.append(f"{heard}\x1b\r\nplease")
    dictate(window()).shows(heard, "please").press("enter").shows("◆ Done")
    assert heard in server.requests[0].last and "\\u001b" not in server.requests[0].last


def test_a_failed_transcription_is_retried_without_speaking_again(product, endpoint, recorder, window):
    key = product.environment["EARS_KEY"]
    endpoint.answers.append(Raw({"error": {"message": f"{key} is wrong"}}, 401))
    only = dictate(window()).shows("HTTP 401", "/connect", "A recording of 1s is kept", without=key)
    first = recorder.pid
    assert len(endpoint.requests) == 1 and not holds_audio(product)
    endpoint.gate.clear()
    only.send("/voice retry").shows("Transcribing with ears/listener", without="HTTP 401")
    only.until(lambda: len(endpoint.requests) == 2)
    only.press("escape").shows("A recording of 1s is kept")
    endpoint.gate.set()
    only.send("/voice retry").shows("❯ fix the parser", without="is kept")
    assert [each.samples for each in endpoint.requests] == [SPEECH] * 3 and recorder.pid == first


def test_silence_is_explained_and_not_sent(endpoint, recorder, window):
    recorder.plays(SILENCE)
    endpoint.answers.append("")
    only = dictate(window()).shows("No speech was heard", "muted")
    assert not endpoint.requests
    only.send("/voice retry").shows("No words were found")
    only.send("/voice cancel").shows("discarded", without="is kept")
    only.send("/voice retry").shows("No recording is kept")


def test_a_recording_ends_at_its_limit(product, endpoint, recorder, window):
    product.settings["voice"]["maxSeconds"] = 2
    product.configure()
    recorder.plays(SPEECH * 3)
    window().press(*VOICE).shows("ended at its limit of 2s", "❯ fix the parser")
    assert endpoint.requests[0].samples == SPEECH * 2 and not is_alive(recorder.pid)


def test_a_missing_recorder_or_microphone_is_explained_and_the_next_recorder_is_tried(product, endpoint, window):
    only = window().press(*VOICE).shows("No recorder is installed", "arecord")
    product.install("parecord", "echo 'Connection refused' >&2; exit 1")
    only.press(*VOICE).shows("The microphone could not be opened", "parecord: Connection refused")
    Recorder(product).plays(SPEECH, then="echo 'No such device' >&2; exit 1")
    only.press(*VOICE).shows("cut short: arecord: No such device", "❯ fix the parser", without="Connection refused")


def test_a_recorder_of_your_own_is_used_as_soon_as_it_is_set(product, endpoint, window):
    only = window().press(*VOICE).shows("No recorder is installed")
    Recorder(product, "mine")
    product.settings["voice"]["recorder"] = ["mine"]
    product.configure()
    dictate(only).shows("❯ fix the parser")


def test_nothing_is_recorded_that_could_not_be_transcribed(product, endpoint, recorder, window):
    window(env={"EARS_KEY": ""}).press(*VOICE).shows("ears needs a key")
    assert not recorder.pid


def test_escape_cancels_the_recording_before_the_turn_and_nothing_hides_it(product, server, endpoint, recorder, window):
    product.install("editor", f"touch {product.root}/edited")
    server.script(Reply("Slow", hold=(gate := server.gate())))
    only = window(env={"EDITOR": "editor"}).send("go")
    only.until(lambda: server.requests)
    record(only).press("ctrl+g").shows("it would go on unseen")
    only.send("/voice status").shows("recording;", "● Recording").press("escape").shows(without="recording;")
    only.press("escape").shows("discarded", without="● Recording")
    gate.set()
    only.shows("◆ Done")
    eventually(lambda: not is_alive(recorder.pid))
    assert not endpoint.requests and not (product.root / "edited").exists()


@pytest.mark.parametrize("ending", ["kill", "hangup", "/quit", "/voice off", "/tier voice off"])
def test_no_recorder_or_audio_is_left_behind(product, endpoint, recorder, window, ending):
    only = record(window())
    {"kill": only.process.kill, "hangup": only.close}.get(ending, lambda: only.send(ending))()
    (eventually if ending == "hangup" else only.until)(lambda: not is_alive(recorder.pid))
    assert not endpoint.requests and not holds_audio(product)


def test_the_plain_mode_offers_the_text_as_a_draft(server, endpoint, recorder, window):
    only = window("--plain", wait="Type a message").press("/voice\n").shows("Recording. Type /voice to finish")
    only.press("/voice\n").shows("Draft: fix the parser")
    endpoint.answers.append("and test it")
    only.press("/voice\n").until(lambda: only.text.count("Recording. Type") == 2)
    only.press("/voice\n").shows("Draft: fix the parser and test it")
    assert not server.requests
    only.press("\n").shows("Turn completed")
    assert "fix the parser and test it" in server.requests[0].last


def test_a_remote_terminal_records_where_it_is_and_the_daemon_transcribes(product, endpoint):
    web = Web(product)
    with closing(Laptop(product)) as laptop:
        laptop.environment["MENDCODE_TOKEN"] = web.token()
        laptop.configure(voice={"enabled": True})
        Recorder(laptop)
        only = laptop.window("--connect", f"127.0.0.1:{web.port}").shows(READY, "chat/m")
        dictate(only).shows("❯ fix the parser")
    assert endpoint.requests[0].key == f"Bearer {product.environment['EARS_KEY']}"
