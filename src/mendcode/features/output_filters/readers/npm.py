import re

from mendcode.features.output_filters.sheet import Sheet

_NOISE = re.compile(
    r"npm (?:http fetch [A-Z]++ (?:200|304) |http cache |timing |info using |info ok$"
    r"|verbose (?:cli|title|argv|logfile|cwd|os|node|npm) |verbose exit 0$"
    r"|notice *+$|notice (?:New \w++ version of npm|Changelog: |To update run: ))"
    r"|\d++ packages? (?:is|are) looking for funding$|  run `npm fund` for details$"
)
_BANNER = re.compile(r"> \S[^\s@]*+@\d\S*+ \S++")


def read(sheet: Sheet) -> None:
    script = None  # where the latest script's output begins
    for number, line in enumerate(sheet.lines):
        if line.startswith(("npm error", "npm ERR!")):
            for failed in range(number if script is None else script, number + 1):
                sheet.keep(failed)
            script = None
        elif _BANNER.fullmatch(line):
            script = number
        elif _NOISE.match(line):
            sheet.drop(number)
