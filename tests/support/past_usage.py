"""Usage on earlier days, which no test can wait for."""

import contextlib
import datetime

from mendcode.store import Store


def note_usage(product, days_ago, cwd, *events):
    """Call it while no daemon runs."""
    noon = datetime.datetime.combine(datetime.date.today() - datetime.timedelta(days_ago), datetime.time(12))
    with contextlib.closing(Store(product.data / "mendcode.db")) as store:
        key = store.sessions.create(str(cwd), "Earlier").key
        with store.database.transaction():
            for event in events:
                store.ledger.note(key, int(noon.timestamp() * 1000), event)


def request(model, taken, given, cached=0, cost=None, saved=0):
    usage = {"inputTokens": taken, "outputTokens": given, "cacheReadTokens": cached}
    usage |= {} if cost is None else {"costUsd": cost}
    return {"type": "assistant.message", "model": model, "usage": usage, "savedUsd": saved}


def result(tool, size, saved=0):
    details = {"savedBytes": saved}
    return {"type": "tool.finished", "name": tool, "allowed": "mode", "text": "x" * size, "details": details}
