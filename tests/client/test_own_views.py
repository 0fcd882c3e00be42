import time

import pytest

from mendcode.api.ui.look import Look
from mendcode.api.ui.rows import Span, width_of
from mendcode.api.ui.samples import sample_room, samples
from mendcode.api.ui.slots import SLOTS, Room
from mendcode.client.own_code import scaffolds, views
from mendcode.loader.catalog import Catalog
from mendcode.loader.homes import own_homes
from mendcode.views import BUILT_IN
from support.own_code import view

ROOM = Room(80, 1, Look())
USUAL = [(Span("built-in"),)]


def loaded(root, built_in=BUILT_IN, on_failure=lambda: None):
    (own := views.OwnViews(built_in, on_failure)).load(root, own_homes(root, ()), "")
    return own


def test_each_slots_scaffold_draws_its_samples_as_the_built_in_does(tmp_path):
    catalog = Catalog.read()
    for slot in SLOTS:
        scaffolds.write("views", slot, tmp_path, catalog, BUILT_IN)
    own = loaded(tmp_path)
    for slot, kind in SLOTS.items():
        room = sample_room(slot, ROOM)
        for data in samples(slot):
            rows = own.loaded[slot](data, room)
            assert isinstance(data, kind) and rows == [*map(tuple, BUILT_IN[slot](data, room))]
            assert 0 < max(map(width_of, rows)) <= room.width, slot
    assert not own.warnings()


@pytest.mark.parametrize(
    ("body", "told"),
    [
        ("pass", "not NoneType"),
        ("return 'text'", "not str"),
        ("return ['text']", "a row is str"),
        ("return [Span('text')]", "a row is Span"),
        ("return [('text',)]", "a row holds str"),
        ("return [(Span(1),)]", "text and style are text"),
        ("return [(Span('x', '', ['key', 'a']),)]", "a pair of texts"),
        ("raise SystemExit", "footer.py:5: SystemExit"),
        ("yield 1 / 0", "footer.py:5: ZeroDivisionError"),
        ("return view(data, room)", "RecursionError"),
        ("while True: pass", "it did not return"),
    ],
)
def test_a_faulty_view_gives_way_once(tmp_path, monkeypatch, body, told):
    monkeypatch.setattr(views, "STUCK_SECONDS", 0.3 if "while" in body else 60)
    view(tmp_path, "footer", body)
    notices = []
    own = loaded(tmp_path, {"footer": lambda *_: USUAL}, lambda: notices.append(1))
    assert [own.loaded["footer"](None, ROOM) for _ in range(3)] == [USUAL] * 3
    assert told in own.warnings()[0] and len(notices) == 1


@pytest.mark.parametrize(
    ("own_ms", "built_in_ms", "gives_way"),
    [([17] * 4, 5, True), ([15] * 20, 0, False), ([50] * 20, 20, False), ([99, 99, *[1] * 10] * 3, 1, False)],
)
def test_a_view_is_slow_only_repeatedly_and_beside_the_built_in(tmp_path, monkeypatch, own_ms, built_in_ms, gives_way):
    clock = [0.0]

    def built_in(*_):
        clock[0] += built_in_ms / 1000
        return USUAL

    view(tmp_path, "footer", "data[0][0] += data[1] / 1000; return [[Span('own')]]")
    own = loaded(tmp_path, {"footer": built_in}).loaded["footer"]
    monkeypatch.setattr(time, "perf_counter", lambda: clock[0])
    drawn = [own((clock, each), ROOM) for each in own_ms]
    assert drawn[-1] == (USUAL if gives_way else [(Span("own"),)]) and drawn[2] != USUAL
