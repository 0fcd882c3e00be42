import pytest

from mendcode.api.ui.rows import Span
from mendcode.features.file_viewer import guesses

EXISTING = {"src/a.py", "my notes (old).md", "app/[id]/page.tsx", "/tmp/a b.txt", ".env", "文档/说明.md", "C:\\x\\a.py"}


@pytest.mark.parametrize(
    ("marked", "meant"),
    [
        ("See src/‸a.py.", ("src/a.py", 0)),
        ("src/a.py:1‸2:5: error", ("src/a.py", 12)),
        ('  File "‸src/a.py", line 7, in f', ("src/a.py", 7)),
        ("‸src/a.py(3,9): error TS1", ("src/a.py", 3)),
        ("(src/‸a.py#L4-L9)", ("src/a.py", 4)),
        ("FAILED src/‸a.py::test_it", ("src/a.py", 0)),
        ("look at ‸@src/a.py, please", ("src/a.py", 0)),
        ("--config=‸.env", (".env", 0)),
        ("Read my ‸notes (old).md first", ("my notes (old).md", 0)),
        ("in app/[id]/pa‸ge.tsx:2", ("app/[id]/page.tsx", 2)),
        ("file:///tmp/‸a%20b.txt", ("/tmp/a b.txt", 0)),
        ("请看src/‸a.py的内容", ("src/a.py", 0)),
        ("见 文档/‸说明.md。", ("文档/说明.md", 0)),
        ("at C:\\x\\‸a.py:8", ("C:\\x\\a.py", 8)),
        ("https://example.com/?f=src/‸a.py", None),
        ("‸See src/a.py", None),
    ],
)
def test_what_a_click_means(marked, meant):
    found = guesses.of_click([Span(marked.replace("‸", ""))], marked.index("‸"))
    assert next((guess for guess in found if guess.name in EXISTING), None) == meant
