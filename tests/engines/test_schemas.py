import pytest

from mendcode.engines.native.providers.schemas import UnportableError, portable

TEXT, WHOLE = {"type": "string"}, {"type": "integer"}


def taking(**properties):
    return {"type": "object", "properties": properties}


@pytest.mark.parametrize(
    ("given", "listed"),
    [
        ({"type": ["string", "integer", "null"], "description": "d"}, {"anyOf": [TEXT, WHOLE], "description": "d"}),
        ({"oneOf": [TEXT, {"type": "null"}], "default": None, "format": "uri"}, TEXT),
        ({"type": "array", "items": [TEXT, WHOLE, TEXT]}, {"type": "array", "items": {"anyOf": [TEXT, WHOLE]}}),
        ({"type": "array", "items": {"type": ["string", "null"]}}, {"type": "array", "items": TEXT}),
        ({"$ref": "#/definitions/a~1b", "description": "d"}, TEXT | {"description": "d"}),
        ({"type": "file", "required": True, "minimum": "1", "enum": "x"}, {}),
        (
            {"allOf": [taking(a=TEXT) | {"required": ["a", "gone"]}, taking(b=WHOLE)]},
            taking(a=TEXT, b=WHOLE) | {"required": ["a"]},
        ),
    ],
)
def test_an_argument_is_rewritten(given, listed):
    assert portable(taking(value=given) | {"definitions": {"a/b": TEXT}}) == taking(value=listed)


def test_a_union_at_the_top_becomes_one_object():
    branches = [taking(kind={"const": name}, **{name: TEXT}) | {"required": ["kind", name]} for name in "ab"]
    kind = {"anyOf": [{"enum": ["a"]}, {"enum": ["b"]}]}
    assert portable({"oneOf": branches}) == taking(kind=kind, a=TEXT, b=TEXT) | {"required": ["kind"]}


@pytest.mark.parametrize(
    ("schema", "why"),
    [
        (taking(left={"$ref": "#"}, right={"$ref": "#"}), "refers to itself"),
        (taking(a={"$ref": "https://example.org/a.json"}), "which it does not have"),
        (taking(**{"$filter": TEXT}), "the name of its argument"),
    ],
)
def test_what_cannot_be_rewritten_says_why(schema, why):
    with pytest.raises(UnportableError, match=why):
        portable(schema)
