import pytest

from mendcode.features.voice.sound import Sound
from support.voice import SILENCE, SPEECH, tone


@pytest.mark.parametrize(
    ("samples", "has_speech"),
    [
        pytest.param(SPEECH, True, id="speech"),
        pytest.param(tone(1, 20) + tone(0.3, 150), True, id="a quiet microphone"),
        pytest.param(tone(1, 900) + tone(0.3, 4000), True, id="a loud room"),
        pytest.param(b"", False, id="nothing"),
        pytest.param(tone(2, 900), False, id="a hum"),
        pytest.param(SILENCE + tone(0.05) + SILENCE, False, id="a key's click"),
        pytest.param(SILENCE + tone(1, 0, offset=3000), False, id="off centre"),
    ],
)
def test_speech_is_told_from_the_room(samples, has_speech):
    sound = Sound(max_seconds=10)
    for at in range(0, len(samples), 333):  # a pipe may split a sample
        sound.add(samples[at : at + 333])
    assert sound.has_speech == has_speech and sound.samples == samples


def test_the_meter_follows_the_last_second():
    sound = Sound(max_seconds=10)
    sound.add(tone(1) + tone(0.5, 0) + tone(0.25, 300) + tone(0.25, 32000))
    assert sound.meter == "▁▁▁▁▃▃██"
