"""Translators hand on what a program wrote, so each signal is checked before anything of it is stored."""

from mendcode.api.daemon.outside import signals
from mendcode.api.daemon.outside.signals import Signal
from mendcode.protocol.events import is_count

# What a translator raises when a message has parts missing, or of another type.
MISSHAPEN = (LookupError, TypeError, AttributeError, ValueError, ArithmeticError)


def is_sound(signal: Signal) -> bool:
    match signal:
        case signals.Delta(_, text) | signals.Notice(text) | signals.Gate(text) | signals.JobEnded(text):
            return _are_texts(text)
        case signals.Output(name, text) | signals.Job(name, text):
            return _are_texts(name, text)
        case signals.Call(call, name, arguments, directory, reads, writes, _, diff):
            return isinstance(arguments, dict) and _are_texts(call, name, directory or "", diff, *reads, *writes)
        case signals.Result(call, text, _, status, diff):
            return _are_texts(call, text or "", diff) and (status is None or type(status) is int)
        case signals.Ask(questions):
            return all(_are_texts(each.text, each.detail or "", *each.options) for each in questions)
        case signals.Replied(usage, model) | signals.Used(usage, model):
            return _are_texts(model or "") and all(is_count(count) for count in usage.values())
        case signals.Spent(figure) | signals.Sized(figure):
            return is_count(figure)
        case signals.Window(name, used, resets_at):
            return _are_texts(name) and is_count(used) and (resets_at is None or is_count(resets_at))
        case signals.Retrying(text, seconds):
            return _are_texts(text) and is_count(seconds)
        case signals.Compacted(summary, before, after):
            return _are_texts(summary) and all(size is None or is_count(size) for size in (before, after))
    return True


def _are_texts(*values: object) -> bool:
    return all(isinstance(value, str) for value in values)
