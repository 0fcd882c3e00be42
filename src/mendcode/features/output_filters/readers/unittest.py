import re

from mendcode.features.output_filters.sheet import Sheet

RULE = "-" * 70
FAILURE_RULE = "=" * 70
_TEST = re.compile(r"\w++ \([\w.]++\)")
_FAILED = re.compile(rf"(?:FAIL|ERROR): ({_TEST.pattern})")
_OUTCOME = re.compile(r"ok|FAIL|ERROR|skipped .*|expected failure|unexpected success|  \w++ \(.* \.\.\. (?:FAIL|ERROR)")
_ENDING = re.compile(r"Ran \d++ tests? in ")


def read(sheet: Sheet) -> None:
    lines = sheet.lines
    failures = {n: found[1] for n, line in enumerate(lines) if (found := _FAILED.match(line))}
    report = next((n - 1 for n in failures if sheet.line(n - 1) == FAILURE_RULE), len(lines))
    sheet.keep_from(report)
    tests = {n: found[0] for n in range(report) if (found := _TEST.match(lines[n]))}
    # A run that did not name a failed test as it went named none, so such lines are a test's own.
    if not failures or not set(failures.values()).isdisjoint(tests.values()):
        _read_named(sheet, tests, report)
    for number in range(report):
        if lines[number] == RULE and sheet.line(number + 1).startswith("Ran "):
            sheet.drop(number)
            if number and not lines[number - 1].strip("."):
                sheet.drop(number - 1)
    sheet.show_progress(_ENDING)


def _read_named(sheet: Sheet, tests: dict[int, str], end: int) -> None:
    is_printing = False  # a test's own lines come between its name and its outcome
    for number in range(end):
        line = sheet.lines[number]
        if is_printing:
            sheet.keep(number)
            is_printing = not _OUTCOME.fullmatch(line)
        elif number in tests:
            last = number + (line == tests[number])  # a docstring's first line may follow
            _, dots, outcome = sheet.line(last).partition(" ... ")
            if outcome == "ok":
                sheet.drop(number)
                sheet.drop(last)
            else:
                is_printing = bool(dots) and not _OUTCOME.fullmatch(outcome)
