import re

from mendcode.features.output_filters.sheet import Sheet

_PACKAGE = re.compile(r"(?:Collecting|Processing|Obtaining) \S")
_NOISE = re.compile(
    r" {0,2}(?:Downloading|Using cached) \S++ \([\d.]++ \w++\)| ++━++ [\d./]++ \w++ .*"
    r"|  (?:Installing|Getting|Preparing|Checking|Building) .*(?:: started|: finished with status 'done'|\.\.\. done)"
    r"|  (?:Attempting uninstall:|Created wheel for|Stored in directory:|Obtaining dependency information for) .*"
    r"|    (?:Found existing installation:|Uninstalling) .*"
    r"|(?:Installing|Building wheels for) collected packages: .*"
    r"|\[notice\] (?:A new release of pip|To update, run:) .*"
)
_ERROR = re.compile(r" *+(?:ERROR|error): |Traceback ")
_ENDING = re.compile(r"Successfully |Requirement already satisfied: |\[notice\] ")


def read(sheet: Sheet) -> None:
    package = 0
    for number, line in enumerate(sheet.lines):
        if _ERROR.match(line):
            sheet.keep_from(package)  # the error may not say which package it is about
            return
        if _PACKAGE.match(line):
            package = number
            sheet.drop(number)
        # For a package that the command named, the line is the answer.
        elif line.startswith("Requirement already satisfied: ") and " (from " in line:
            package = number
            sheet.drop(number, counted_as="satisfied requirement")
        elif _NOISE.fullmatch(line):
            sheet.drop(number)
    sheet.show_progress(_ENDING)
