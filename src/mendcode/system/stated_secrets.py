"""Secrets that have no shape of their own, and that only the sentence around them gives away."""

import re

from mendcode.system.secrets import MASK, looks_random

_PASSWORD = r"pass(?:word|wd|phrase|code)|(?<=_)pass|passwort|mot de passe|contraseña|pwd|pin(?: code)?"
_OTHER = r"secret|token|(?:api|access|secret|private|licen[cs]e)[ _-]?key|(?<=_)key|credentials?|login"
_STATED = re.compile(
    rf"""(?ix) (?<![a-z]) (?: (?P<password> [a-z]{{0,20}}? (?:{_PASSWORD.replace(" ", "[ ]")}) ) | {_OTHER} )
    (?![a-z]) ["'`*]*
    (?P<link> (?: \s+ (?:for|of|to|on|at|in) (?:\s+[^\s:=]+){{1,5}}? )?
              (?: \s*(?:=>|[:=]) | \s+ (?:is|was|are|ist|est|es|(?:is\s+)?(?:set|changed)\s+to) :?(?=\s) ) )?
    (?(link) (?: \s+ (?:now|still|always|just|usually|currently) (?=\s) )? \s* | \s+ )
    (?= (?P<value> \S+ ) (?P<more> [ ]+\w )? )"""
)
_BACKWARDS = re.compile(r"(?i)(?<!\S)(?P<value>\S+) is (?:my|our|the) (?:\w+ ){0,2}pass(?:word|phrase)\b(?! [^f])")
# A variable, a placeholder, a file or an address: it says where the secret is.
_POINTER = re.compile(
    r"\$\{?\w+\}?|\$\(.*|%\w+%|<[\w -]+>?|\{\{.*|[A-Z]+(_[A-Z0-9]+)+|(~|\.{0,2})/[\w./-]+|\.env[\w.]*|\w+://[\w./-]+"
    r"|(os|process|env|settings|config|secrets)\.\w.*|\*+|1[Pp]assword"
)
_PROSE = re.compile(
    r"(?i)a|an|the|in|on|at|to|for|from|under|via|by|with|only|not|never|no|none|null|empty|blank|optional|required|"
    r"needed|missing|wrong|invalid|unset|unknown|hashed|encrypted|stored|kept|set|read|sent|held|given|also|too|"
    r"always|ask|use|see|what|whatever|my|your|our|their|its|same|different|sensitive|true|false|str|string"
)


def stated_at(text: str) -> int | None:
    """Where the first begins. "The password is in the vault" states none."""
    found = [match for match in _STATED.finditer(text) if _is_secret(match)]
    found += [match for match in _BACKWARDS.finditer(text) if not _POINTER.fullmatch(match["value"].strip("`"))]
    return min((match.start("value") for match in found), default=None)


def without_stated(text: str) -> str:
    """A passphrase has no known end, so the rest of its line goes too."""
    kept = []
    while (at := stated_at(text)) is not None:
        kept += [text[:at], MASK]
        text = "".join(text[at:].partition("\n")[1:])
    return "".join([*kept, text])


def _is_secret(match: re.Match[str]) -> bool:
    value = match["value"].rstrip(".,;:)").strip("\"'`“”‘’")
    is_pin = match["password"] and re.search(r"(?i)pin( code)?$", match["password"])
    if not value or _POINTER.fullmatch(value):
        return False
    if is_pin:
        return match["password"][:3].lower() == "pin" and bool(re.fullmatch(r"\d{4,12}", value))
    if not (match["password"] and match["link"]):
        has_both = any(map(str.isdigit, value)) and any(map(str.isalpha, value))
        is_name = re.fullmatch(r"[A-Za-z_./-]+|(?i:oauth|sha|base|argon|pbkdf|[hre]s|ed)-?\d+[a-z]{0,2}", value)
        return not is_name and (looks_random(value) or (has_both and len(value) >= 6))
    is_sentence = match["more"] and re.fullmatch(r"[a-z]+(ed|ly)", match["value"])
    return not (is_sentence or _PROSE.fullmatch(match["value"].rstrip(".,;:)")))
