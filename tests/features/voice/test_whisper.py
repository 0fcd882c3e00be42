"""espeak-ng's speech, through the real arecord, to the real openai/whisper-tiny from the Hugging Face Hub."""

import importlib.util
import os
import shutil
import subprocess

import psutil
import pytest

from support.product import eventually, is_alive, running
from support.voice import SILENCE

pytestmark = pytest.mark.interop

# ALSA's own plug-in makes a file the default microphone.
ALSA = 'pcm.!default {{ type file; slave.pcm {{ type null }}; file "/dev/null"; infile "{}"; format raw }}'


def test_speech_becomes_the_prompt(product, server, window, missing):
    if not (shutil.which("espeak-ng") and product.offer("arecord") and importlib.util.find_spec("faster_whisper")):
        missing("espeak-ng, arecord and faster-whisper")
    from faster_whisper import decode_audio
    from huggingface_hub import constants

    spoken, heard = product.root / "spoken.wav", product.root / "heard.raw"
    subprocess.run(["espeak-ng", "-s", "150", "-w", spoken, "Please rename the function."], check=True)
    heard.write_bytes(SILENCE + (decode_audio(str(spoken)) * 32767).astype("<i2").tobytes() + SILENCE * 5)
    (product.home / ".asoundrc").write_text(ALSA.format(heard))
    hub = {name: value for name, value in os.environ.items() if name.startswith(("HF_HUB_", "SSL_CERT_"))}
    hub["HF_HUB_CACHE"] = constants.HF_HUB_CACHE  # downloaded once for the machine, but converted by each run

    def dictate(model, *shown):
        product.configure(voice={"enabled": True, "model": f"whisper/{model}", "maxSeconds": 5})
        only.press("ctrl+x", "v").until(lambda: "❯ Please" in only.text or "✗" in only.text, seconds=600)
        only.shows(*shown)

    product.configure(voice={"enabled": True, "model": "whisper/tiny", "maxSeconds": 5})
    only = window(env=hub)
    dictate("tiny", "❯ Please rename the function")
    [converted] = (product.home / ".cache/huggingface/assets/mendcode/whisper").iterdir()
    only.press("ctrl+c").shows(without="❯ Please")
    dictate(converted, "❯ Please rename the function")
    only.press("ctrl+c").shows(without="❯ Please")
    dictate(product.project, "is no Whisper model", "is kept")

    workers = running(psutil.Process(only.process.pid).children(), "mendcode.features.voice.whisper_worker")
    only.process.kill()
    eventually(lambda: not any(is_alive(each.pid) for each in workers))
    assert workers and not server.requests
