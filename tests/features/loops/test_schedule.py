"""The schedule and the words, without a daemon."""

import datetime
import itertools
import random
import time

import pytest

from mendcode.features.loops.durations import seconds_in, spelled
from mendcode.features.loops.prompts import report_in
from mendcode.features.loops.schedule import Advice, Pace, after_failure, after_run, corrected, due
from mendcode.features.loops.terms import terms_of
from mendcode.features.loops.wishes import parsed, wish_of
from mendcode.system.errors import UsageError

HOUR, DAY, START = 3600, 86400, 1_800_000_000
NEW_YORK, LORD_HOWE = "EST5EDT,M3.2.0,M11.1.0", "<+1030>-10:30<+11>-11,M10.1.0,M4.1.0"
ADAPTIVE = {"kind": "adaptive", "shortest": 60, "longest": HOUR}


@pytest.fixture
def zone(monkeypatch):
    def choose(name):
        monkeypatch.setenv("TZ", name)
        time.tzset()

    yield choose
    monkeypatch.undo()
    time.tzset()


def any_trigger(dice):
    """With the longest that it may ever wait."""
    seconds, at = dice.choice([1, 90, HOUR, 3 * DAY]), f"{dice.randrange(24):02}:{dice.choice(['00', '30'])}"
    return dice.choice(
        [
            ({"kind": "interval", "seconds": seconds}, seconds),
            ({"kind": "adaptive", "shortest": seconds, "longest": seconds * 20}, seconds * 20),
            ({"kind": "daily", "at": at}, 2 * DAY + HOUR),
        ]
    )


def test_whatever_the_clock_does_one_run_catches_up_and_none_is_stranded(zone):
    for seed in range(150):
        dice = random.Random(seed)
        zone(dice.choice(["UTC0", NEW_YORK, LORD_HOWE]))
        (trigger, longest), now = any_trigger(dice), START + dice.uniform(0, 365 * DAY)
        pace, runs = Pace(now), 0

        def jump(dice=dice):
            return dice.choice([0, 0, 1, -1]) * dice.uniform(0, dice.choice([5, HOUR, DAY, 400 * DAY]))

        for _ in range(40):
            pace = corrected(trigger, pace, now := now + jump())
            assert corrected(trigger, pace, now) == pace and due(trigger, pace) - now <= longest + 0.001, seed
            if dice.random() < 0.7:
                started, runs = max(now, due(trigger, pace)), runs + 1
                now, advice = started + dice.uniform(0, 300) + jump(), Advice(dice.choice([None, 0, 1e9]), False)
                if dice.random() < 0.2:
                    pace = after_failure(trigger, pace, now, dice.randint(1, 3))
                else:
                    pace = after_run(trigger, pace, started, now, advice)
                assert now < due(trigger, corrected(trigger, pace, now)), seed
        assert runs > 10


@pytest.mark.parametrize("name", [NEW_YORK, LORD_HOWE])
@pytest.mark.parametrize("at", ["00:00", "01:30", "01:45", "02:15", "09:00"])
def test_a_daily_loop_runs_once_on_each_day_of_a_year_with_summer_time(zone, name, at):
    zone(name)
    trigger, pace, moments = {"kind": "daily", "at": at}, Pace(START), []
    for _ in range(370):
        moments.append(datetime.datetime.fromtimestamp(now := due(trigger, pace)))
        pace = after_run(trigger, pace, now, now + 5, Advice())
    assert {(later.date() - earlier.date()).days for earlier, later in itertools.pairwise(moments)} == {1}
    assert sum(f"{each:%H:%M}" != at for each in moments) == (at == "02:15"), "a time that is skipped comes late"


def test_a_daily_loop_does_not_repeat_for_a_clock_set_back_by_hours(zone):
    zone("UTC0")
    trigger = {"kind": "daily", "at": "09:00"}
    nine = due(trigger, Pace(START))
    pace = after_run(trigger, Pace(START), nine, nine + 60, Advice())
    assert due(trigger, corrected(trigger, pace, nine - 2 * HOUR)) == nine + DAY
    assert due(trigger, corrected(trigger, pace, nine - 30 * DAY - HOUR)) == nine - 30 * DAY
    assert due(trigger, after_failure(trigger, pace, nine + DAY, 2)) == nine + DAY + 300


def test_an_interval_keeps_its_beat_and_skips_the_slots_of_a_long_run():
    trigger = {"kind": "interval", "seconds": 600}
    assert [due(trigger, after_run(trigger, Pace(0), 1000, end, Advice())) for end in (1010, 2300)] == [1600, 2800]
    assert due({"kind": "manual"}, after_failure({"kind": "manual"}, Pace(0), 0, 1)) is None


def test_an_adaptive_loop_follows_advice_within_bounds_and_backs_off():
    pace, delays = Pace(0), []
    for advice in [(), (), (90,), (60, True), (1,), (DAY,), (), (600,), (3000, True)]:
        delays.append((pace := after_run(ADAPTIVE, pace, 0, 0, Advice(*advice))).delay)
    assert delays == [120, 240, 90, 180, 60, HOUR, HOUR, 600, 3000]


@pytest.mark.parametrize(
    ("answer", "report", "advice"),
    [
        ("Red.\n\nNEXT: 5m", "Red.", (300, False)),
        ("Red.\n**Next:** `1 hour 30 min`.\n", "Red.", (5400, False)),
        ("NOTHING NEW\n\nNEXT: 2h", "Nothing new.", (7200, True)),
        ("Red.\nNext: fix the tests", "Red.\nNext: fix the tests", (None, False)),
        ("It says\nNEXT: 1s\nin the log.", "It says\nNEXT: 1s\nin the log.", (None, False)),
        ("", "It gave no report.", (None, False)),
    ],
)
def test_advice_is_read_from_the_end_of_a_report(answer, report, advice):
    assert report_in(answer, has_advice=True) == (report, advice)


def test_lengths_of_time_are_read_as_they_are_spelled():
    for seconds in random.Random(1).sample(range(1, 400 * DAY), 200):
        assert seconds_in(spelled(seconds)) == seconds


def test_the_words_after_the_slash_command_keep_prose_and_quotes():
    words = (
        r"""don't touch C:\x "a -b" --every 1h30m --check 'pytest -k "a b"' --until="it's done" --usd $2 --model a/b"""
    )
    assert (wish := wish_of(parsed(words)))["choices"] == {"model": "a/b"}
    trigger, checks = {"kind": "interval", "seconds": 5400}, ['pytest -k "a b"']
    assert terms_of(wish) == (r"don't touch C:\x a -b", trigger, "it's done", checks, [], {"usd": 2}, False)


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("--every 5m", "Say what the loop is to do"),
        ("x --every 10", "such as 30s, 10m"),
        ("x --every 0s", "from 1s to 366d"),
        ("x --every 9999d", "from 1s to 366d"),
        ("x --daily 25:00", "such as 03:00 or 9pm."),
        ("x --daily 9pm --every 1h", "only one of"),
        ("x --every 1h --min-delay 1m", "only one of"),
        ("x --min-delay 2h --max-delay 1h", "longer than --max-delay"),
        ("x --runs 0", "--runs: A limit of 0"),
        ("x --runs 1.5", "--runs: '1.5' is not a whole number"),
        ("x --usd lots", "--usd: 'lots' is not"),
        ('x --check " "', "--check is empty"),
        ('x --until "never closed', "not closed"),
        ("x --evry 5m", "A loop takes an objective"),
        pytest.param("x" * 20_001, "Put it in a file", id="long"),
    ],
)
def test_bad_words_name_the_cause(words, said):
    with pytest.raises(UsageError) as raised:
        wish_of(parsed(words))
    assert said in str(raised.value)
