"""Splitting a bill."""


def split(cents: int, people: int) -> list[int]:
    """What each person pays, as evenly as whole cents allow."""
    share = cents // people
    return [share] * people
