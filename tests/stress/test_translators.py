"""The real engines' recorded messages, damaged: whatever the wire lets through can be judged, shown and answered."""

import contextlib
import gzip
import importlib
import json
from collections import Counter
from pathlib import Path

import pytest

from mendcode.api.daemon.outside import calls, signals
from mendcode.api.daemon.outside.soundness import MISSHAPEN, is_sound
from mendcode.system.errors import UserError
from support.rubbish import bent

RECORDINGS = Path(__file__).parents[1] / "engines/outside/recordings"


def conversations(engine):
    for path in sorted((RECORDINGS / engine).iterdir()):
        for lines in json.loads(gzip.decompress(path.read_bytes())):
            entries = map(json.loads, lines.replace("@RESET@", "1800000000").splitlines())
            yield [entry["say"] for entry in entries if "say" in entry]


def use(signal, workspace):
    match signal:
        case signals.Call():
            with contextlib.suppress(UserError, OSError):
                effects = calls.effects_of(signal, workspace)
                calls.summary_of(signal, effects, workspace), calls.preview_of(signal, effects, workspace)
        case signals.Gate():
            json.dumps([signal.reply(None), signal.reply("No.")])
        case signals.Ask():
            json.dumps([signal.reply([answer] * len(signal.questions)) for answer in (None, "Yes")])


@pytest.mark.parametrize("engine", ["claude", "codex", "pi"])
def test_damaged_messages(engine, setting, chance, rounds):
    workspace, recorded, seen = setting.workspace(), [*conversations(engine)], Counter()
    for _ in rounds(1):
        for messages in recorded:
            translator = importlib.import_module(f"mendcode.engines.{engine}.translator").Translator([])
            # Codex's ignores any other thread.
            translator.thread = next(
                (m["params"]["threadId"] for m in messages if "threadId" in m.get("params", ())), ""
            )
            for message in messages:
                heard = []
                for version in (bent(chance, message), message):
                    with contextlib.suppress(*MISSHAPEN):
                        heard += list(translator.read(version))
                for signal in filter(is_sound, heard):
                    use(signal, workspace)
                    seen[type(signal)] += 1
    assert seen[signals.Call] and seen[signals.Gate]
