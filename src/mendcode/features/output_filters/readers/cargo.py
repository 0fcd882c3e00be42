import re

from mendcode.features.output_filters.sheet import Sheet

_NOISE = re.compile(
    r"(?:   Compiling|    Checking|       Fresh|  Downloaded| Documenting) \S++ v\d.*"
    r"| Downloading crates \.\.\.|  Downloaded \d++ crates? .*|    Updating \S++ index|    Blocking waiting for .*"
    r"|     Running `.*rust(?:c|doc)(?:\.exe)? --.*"
    r"|test \S++(?: - .*)? \.\.\. ok|\.++ \d++/\d++"
)
_COUNT = re.compile(r"running \d++ tests?")
_ENDING = re.compile("test result: |    Finished |error")
_SUITE = ("     Running ", "   Doc-tests ")
_EMPTY = "test result: ok. 0 passed; 0 failed; 0 ignored; 0 measured; 0 filtered out;"


def read(sheet: Sheet) -> None:
    has_tests = any(line.startswith("test result: ") and not line.startswith(_EMPTY) for line in sheet.lines)
    # A test can end its binary with a status of 0, and the next one's result must not pass for its own.
    is_complete = sum(bool(_COUNT.fullmatch(line)) - line.startswith("test result: ") for line in sheet.lines) <= 0
    suite = None  # the line that names the running binary, which stays unless its tests all pass
    is_in_report = is_in_diagnostic = False
    for number, line in enumerate(sheet.lines):
        if line == "Caused by:":  # what a build script printed follows, with no mark at its end
            sheet.keep_from(number)
            return
        is_in_report |= line in ("failures:", "successes:")
        is_in_diagnostic = line.startswith(("error", "warning")) or (is_in_diagnostic and bool(line))
        if is_in_report:
            sheet.keep(number)
            is_in_report = not (line.startswith("test result: ") and _ends_list(sheet, number))
        elif _NOISE.fullmatch(line) or (is_complete and _COUNT.fullmatch(line)):
            is_in_diagnostic = False
            sheet.drop(number)
        elif line.startswith(_SUITE):
            is_in_diagnostic, suite = False, number
        elif is_in_diagnostic:
            sheet.keep(number)
        elif line.startswith("test result: ok.") and is_complete:
            if suite is not None:
                sheet.drop(suite)
            if number and not sheet.lines[number - 1].strip("."):
                sheet.drop(number - 1)
            if has_tests and line.startswith(_EMPTY):
                sheet.drop(number)
        if line.startswith("test result: "):
            suite = None
    sheet.show_progress(_ENDING)


def _ends_list(sheet: Sheet, number: int) -> bool:
    """A report ends with the names of the tests, which sets its last line apart from one that a test printed."""
    return not sheet.line(number - 1) and sheet.line(number - 2).startswith("    ")
