import re

from mendcode.features.output_filters.sheet import Sheet

_SECTION = re.compile(r"=++ (.+) =++")
_HEADER = re.compile(
    r"(?:platform \w+ -- Python|cachedir:|rootdir:|testpaths:|plugins:|asyncio:|scheduling tests via) .*"
    r"|(?:collecting \.\.\. )?collected [1-9]\d* items?|created: \d+/\d+ workers?|\d+ workers? \[[1-9]\d* items?\]"
    r"|bringing up nodes\.\.\.|configfile: \S++"
)
_SHARE = r" ++\[ *+\d++(?:%|/\d++)\]"
_TEST = r"[^\s:]++::[^\s\[]++(?:\[.*\])?"
_PASSED = re.compile(rf"{_TEST} PASSED(?:{_SHARE})?")
_PASSED_BY_WORKER = re.compile(rf"\[gw\d++\](?:{_SHARE})? PASSED (\S.*)")
_LETTERS = re.compile(rf"(\S+\.py )?([.sxXFE]++)({_SHARE})?")
_STARTED = re.compile(r"[^\s:]++::|\S+\.py ")
_OUTCOME = re.compile(rf"(?:{_TEST} )?(?:PASSED|FAILED|ERROR|SKIPPED|XFAIL|XPASS)(?: \(.*\))?(?:{_SHARE})?")
_ENDING = re.compile(r".*\d [a-z ]++\d++\.\d++s")
_MAX_LINE = 1000  # `_OUTCOME` tries each bracket with each parenthesis


def read(sheet: Sheet) -> None:
    lines = sheet.lines
    titles = {number: found[1] for number, line in enumerate(lines) if (found := _SECTION.fullmatch(line))}
    report = next((number for number, title in titles.items() if title in ("FAILURES", "ERRORS")), len(lines))
    sheet.keep_from(report)  # to the very end, since captured output can imitate the report's last line
    start: int | None = 0
    for number in [*(number for number in titles if number < report), report]:
        if start is not None:
            _read_progress(sheet, range(start, number), has_failed=report < len(lines))
        start = number + 1 if titles.get(number) == "test session starts" else None
        if start is not None:
            sheet.drop(number)
    sheet.show_progress(_ENDING)


def _read_progress(sheet: Sheet, numbers: range, *, has_failed: bool) -> None:
    by_workers = {found[1].rstrip() for n in numbers if (found := _PASSED_BY_WORKER.fullmatch(sheet.lines[n]))}
    is_printing = False  # with `-s` or live logs, a test's own lines come between its name and its outcome
    file_line = None
    for number in numbers:
        line = sheet.lines[number]
        if len(line) > _MAX_LINE:
            continue
        if is_printing:
            sheet.keep(number)
            is_printing = not _OUTCOME.fullmatch(line) or "::" in line
        elif _PASSED.fullmatch(line) or _PASSED_BY_WORKER.fullmatch(line) or line.rstrip() in by_workers:
            sheet.drop(number)
        elif letters := _LETTERS.fullmatch(line):
            file_line = number if letters[1] else file_line
            if letters[3] and not letters[2].strip("."):
                sheet.drop(number)
            elif file_line is not None:  # it names the file of a later line's failure, or of a test that hung
                sheet.keep(file_line)
        elif _HEADER.fullmatch(line):
            if not (has_failed and line.startswith(("platform", "rootdir"))):
                sheet.drop(number)
        else:
            is_printing = not by_workers and bool(_STARTED.match(line)) and not _OUTCOME.fullmatch(line)
