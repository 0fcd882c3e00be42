import re

from mendcode.features.output_filters.sheet import Sheet

_STATUS = re.compile(
    r"(?:[\d:]++(?:\s[AP]M)? -|\[[\d:]++(?:\s[AP]M)?\]) "
    r"(?:(Projects in this build:)|Building project '|Project '[^']++' is (?:out of|up to) date|Updating \w++ )"
)


def read(sheet: Sheet) -> None:
    is_in_list = is_in_error = False
    for number, line in enumerate(sheet.lines):
        if status := _STATUS.match(line):
            is_in_list, is_in_error = bool(status[1]), False
            sheet.drop(number)
        elif is_in_list := is_in_list and line.startswith("    * "):
            sheet.drop(number)
        elif is_in_error := "error TS" in line or (is_in_error and line.startswith(" ")):
            sheet.keep(number)
