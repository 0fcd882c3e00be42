"""Whether a data directory is encrypted. Its `privacy` file says what is wanted, and whether that is reached."""

from pathlib import Path
from typing import Any, Literal, cast

from mendcode.system.files import replace_file, sync

State = Literal["off", "encrypting", "on", "decrypting"]
KEY_NAME = "privacy"
KEY_ADVICE = (
    "Your conversations are encrypted with it, and nothing was changed. "
    "Restore it from your backup, or start afresh in another directory with --dir."
)


def state_of(data: Path) -> State:
    try:
        word = (data / "privacy").read_bytes().strip().decode(errors="replace")
    except FileNotFoundError:
        return "off"
    return cast(State, word if word in ("on", "decrypting") else "encrypting")


def is_wanted(data: Path) -> bool:
    return state_of(data) in ("encrypting", "on")


def status(data: Path) -> dict[str, Any]:
    key = data / "keys" / f"{KEY_NAME}.key"
    return {"on": is_wanted(data), "state": state_of(data), "key": str(key), "keyPresent": key.is_file()}


def set_state(data: Path, state: State) -> None:
    if state == "off":
        (data / "privacy").unlink(missing_ok=True)
    else:
        replace_file(data / "privacy", f"{state}\n".encode(), 0o600)
    sync(data)


def bare_traceback(error: BaseException) -> str:
    """For a log that must quote no conversation: where it happened, without the message."""
    import traceback

    return f"{''.join(traceback.format_tb(error.__traceback__))}{type(error).__name__}"
