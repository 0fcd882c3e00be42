"""What /dream and `mendcode dream` both say."""

from collections.abc import Mapping
from typing import Any

from mendcode.system.clock import local_time

TITLE = "Dream"
WHAT_IT_DOES = (
    "Dream sends what you wrote in this area's recent sessions, with secrets taken out, to a model, which proposes "
    "memories. None is saved until you accept it."
)


def last_report(status: Mapping[str, Any]) -> str:
    if report := status["report"]:
        return f"At {local_time(report['at'] / 1000)}: {report['text']}"
    return "It has not run yet."
