import pytest

from mendcode.features.codegraph.languages import language_of
from mendcode.features.codegraph.reading.extraction import extract
from mendcode.features.codegraph.signatures import changed_symbols

FORMS = {"py": "def f({}): ...", "js": "function f({}) {{}}", "ts": "function f({}) {{}}", "c": "void f({}) {{}}"}


@pytest.mark.parametrize(
    ("extension", "old", "new", "breaks"),
    [
        ("py", "a, **rest", "a, b=1, **rest", False),
        ("py", "a, *, x=1, z=2", "a: int, *, x=2, y=0, z=2", False),
        ("py", "a", "a, b: Annotated[int, Field(gt=0)]", True),
        ("py", "a", "b", True),
        ("py", "a, b", "a, *, b", True),
        ("py", "a, *, x=1", "a", True),
        ("py", "a=1", "a", True),
        ("js", "a, b", "first, b, c = 1", False),
        ("js", "a, b", "b, a", True),
        ("js", "a, b", "a", True),
        ("ts", "{a}: Props", "{a, size = 1}: Props", False),
        ("ts", "a: string", "b?: string, ...rest: Map<A, B>[]", False),
        ("ts", "a: A[]", "a: B[]", True),
        ("ts", "a: string", "a: string, done: () => void", True),
        ("c", "int a", "int b", False),
        ("c", "int a", "char *a", True),
    ],
)
def test_only_a_change_that_can_break_a_call_counts(extension, old, new, breaks):
    language = language_of(path := f"a.{extension}")
    was, now = (extract(language, path, FORMS[extension].format(each).encode()).symbols for each in (old, new))
    assert bool(list(changed_symbols(language, was, now))) == breaks
