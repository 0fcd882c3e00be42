"""Moments as a message names them."""

import datetime


def local_time(moment: float) -> str:
    """With the day, since a stored message may be read on another one."""
    at = datetime.datetime.fromtimestamp(moment)
    return f"{at:%H:%M} on {at:%a} {at.day} {at:%b}"
