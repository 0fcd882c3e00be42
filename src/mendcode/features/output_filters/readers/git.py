import re

from mendcode.features.output_filters.sheet import Sheet

_PROGRESS = re.compile(
    r"(?:remote: )?(?:(?:Enumerating|Counting|Compressing|Writing|Receiving|Unpacking) objects|Resolving deltas"
    r"|Updating files): ++\d.*(?:done|local objects?)\. *+"
    r"|(?:remote: )?Total \d++ \(delta \d++\), reused .*|Delta compression using up to \d++ threads\.?"
)
# Deletions are not among them, since one that was not meant should be seen.
_FILE = re.compile(r" create mode \d{6} .+| \S[^|]*+\| ++(?:\d++ ?[+-]*+|Bin .*)")
_BRANCH_ADVICE = re.compile(r"hint: Using '\S+' as the name for the initial branch")
_FILES_SHOWN = 3


def read(sheet: Sheet) -> None:
    files, is_in_advice = 0, False
    for number, line in enumerate(sheet.lines):
        if line.startswith(("error: ", "fatal: ", "CONFLICT ", " ! ")):
            sheet.keep_from(number)
            return
        is_in_advice = line.startswith("hint:") and (is_in_advice or bool(_BRANCH_ADVICE.match(line)))
        files = files + 1 if _FILE.fullmatch(line) else 0
        if is_in_advice or files > _FILES_SHOWN or _PROGRESS.fullmatch(line):
            sheet.drop(number)
