import re

from mendcode.features.output_filters.sheet import Sheet

_FILE = re.compile(r" ([✓×❯↓]) (?:\|[^|]++\| )?\S+\.[cm]?[jt]sx?( > .*| {1,2}\(\d.*)")
_ALL_PASSED = re.compile(r" > .*| ++\(\d++(?: tests?)?\).*")
_NESTED_PASS = re.compile(r" {3,}+✓ ")
_REPORT = re.compile(r"⎯++ (?:Failed|Unhandled|Startup)")
_ENDING = re.compile(" ++Duration ")


def read(sheet: Sheet) -> None:
    is_in_tree = is_printing = is_in_message = False
    for number, line in enumerate(sheet.lines):
        if _REPORT.match(line):
            sheet.keep_from(number)
            return
        file = _FILE.fullmatch(line)
        is_printing = bool(line) and (is_printing or line.startswith(("stdout | ", "stderr | ")))
        is_in_message = not file and (is_in_message or line.lstrip().startswith("→ "))
        is_in_tree = bool(file) or (is_in_tree and line.startswith("   "))
        if is_printing or is_in_message:
            sheet.keep(number)
        elif (
            (file and file[1] == "✓" and _ALL_PASSED.fullmatch(file[2]))
            or (is_in_tree and _NESTED_PASS.match(line))
            or line.startswith((" RUN  v", "   Start at  "))
        ):
            sheet.drop(number)
    sheet.show_progress(_ENDING)
