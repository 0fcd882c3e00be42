import re

from mendcode.features.output_filters.sheet import Sheet

_MARK = re.compile(r"(?:=== (RUN|PAUSE|CONT|NAME) ++| *+--- (PASS|FAIL|SKIP): )(\S++)(?: \([\d.]++s\))?")
_PACKAGE = re.compile(r"(?:ok  |FAIL|\?   )\t")
_PLAIN_PACKAGES = {
    "passing package": re.compile(r"ok  \t\S++\t(?:[\d.]++s|\(cached\))"),
    "untested package": re.compile(r"\?   \t\S++\t\[no test files\]"),
}


def read(sheet: Sheet) -> None:
    """A package's lines come together, and end with its verdict."""
    first, running = 0, set[str]()
    for number, line in enumerate(sheet.lines):
        if line.startswith("go: downloading "):
            sheet.drop(number)
            first += first == number
        elif mark := _MARK.fullmatch(line):
            if mark[1] == "RUN":
                running.add(mark[3])
            elif mark[2]:
                running.discard(mark[3])
        # While a test runs, a verdict of "ok" is something that it printed.
        elif _PACKAGE.match(line) and (line[0] == "F" or not running):
            before = sheet.line(number - 1)
            if line[0] == "F" or first == number or before == "PASS" or before.startswith("coverage: "):
                _read_package(sheet, range(first, number + 1))
                first, running = number + 1, set()
            elif not _MARK.fullmatch(before):  # after another program's lines, such as those of `make`
                first = number + 1
    _read_package(sheet, range(first, len(sheet.lines)))
    sheet.show_progress(_PACKAGE)


def _read_package(sheet: Sheet, numbers: range) -> None:
    marks = {number: (m[1] or m[2], m[3]) for number in numbers if (m := _MARK.fullmatch(sheet.lines[number]))}
    started, passed, skipped, failed = (
        {name for word, name in marks.values() if word == wanted} for wanted in ("RUN", "PASS", "SKIP", "FAIL")
    )
    if failed - started:  # without `-v`, all of it is about the failure
        for number in numbers:
            sheet.keep(number)
        return
    troubled = {name.partition("/")[0] for name in failed | (started - passed - skipped)}
    passed = (passed & started) - failed
    active: set[str] = set()  # troubled tests that may be printing
    for number in numbers:
        word, name = marks.get(number, ("", ""))
        top = name.partition("/")[0]
        if name in troubled:
            active.add(name) if word in ("RUN", "CONT", "NAME") else active.discard(name)
        # Such a mark says whose the lines after it are.
        is_heading = word in ("RUN", "CONT", "NAME") and number + 1 not in marks
        if name in passed and (not active or top in troubled) and not is_heading:
            sheet.drop(number)
        elif active or top in troubled:
            sheet.keep(number)
    if numbers and not troubled:
        for label, pattern in _PLAIN_PACKAGES.items():
            if pattern.fullmatch(sheet.lines[numbers[-1]]):
                sheet.drop(numbers[-1], counted_as=label)
                if sheet.line(numbers[-1] - 1) == "PASS":
                    sheet.drop(numbers[-1] - 1)
