import re

from mendcode.features.output_filters.sheet import Sheet

_FILE = re.compile(r" ?(PASS|FAIL) {1,2}(?:\S++ )?\S+\.[cm]?[jt]sx?(?: \([^()]*+\))?")
_PASSED = ("✓ ", "√ ")
_FOOTERS = ("Snapshots:   0 total", "Ran all test suites.")
_ENDING = re.compile("Test Suites: |Time: |Ran all test suites")


def read(sheet: Sheet) -> None:
    is_in_report = False  # jest indents all of a failure, and all that a test logs
    for number, line in enumerate(sheet.lines):
        if file := _FILE.fullmatch(line):
            is_in_report = False
            _read_file(sheet, number, has_passed=file[1] == "PASS")
        elif line.startswith("  ● ") or (is_in_report and not line.startswith("Test Suites: ")):
            is_in_report = True
            sheet.keep(number)
        else:
            is_in_report = False
            if line in _FOOTERS:
                sheet.drop(number)
    sheet.show_progress(_ENDING)


def _read_file(sheet: Sheet, first: int, *, has_passed: bool) -> None:
    """Its line, and the tree of tests under it."""
    end = first + 1
    while sheet.line(end).startswith("  ") and not sheet.line(end).startswith("  ● "):
        end += 1
    is_plain = has_passed and not sheet.line(end).startswith("  ● ")
    headings = []
    for number in range(first + 1, end):
        if sheet.lines[number].lstrip().startswith(_PASSED):
            sheet.drop(number)
        elif number + 1 < end and _indent(sheet.lines[number + 1]) > _indent(sheet.lines[number]):
            headings.append(number)
        else:
            is_plain = False
    for number in [first, *headings] if is_plain else ():
        sheet.drop(number)


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
