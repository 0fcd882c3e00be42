import json
import random
import re
from pathlib import Path

from jsonschema import Draft7Validator

from mendcode.loader.catalog import Catalog
from mendcode.loader.schema import check
from mendcode.system.config_file import parse_config
from mendcode.system.errors import UserError

DOCS = Path(__file__).parents[2] / "docs"
CATALOG = Catalog.read()
SCHEMA = json.loads((DOCS / "settings.schema.json").read_text())
VALIDATOR = Draft7Validator(SCHEMA)
SAMPLES = [True, 0, -1, 1, 3.0, 0.5, 20, 99, 5000, 10**9, "x", "a b", "HTTP://host/v1", "~/x", [], {}, ["x"], [1]]


def is_accepted(settings):
    warnings = []
    try:
        check(settings, CATALOG.schema, "", warnings)
    except UserError:
        return False
    return not warnings


def nodes(schema, path=""):
    yield path, schema
    for name, inner in schema.get("properties", {}).items():
        yield from nodes(inner, f"{path}.{name}")
    for key in ("items", "additionalProperties", "propertyNames"):
        if isinstance(schema.get(key), dict):
            yield from nodes(schema[key], f"{path}.*")


def test_the_published_copy_is_what_the_command_prints(product):
    (product.data / "mendcode.json").write_text("{ broken")
    assert json.loads(product.cli("schema").stdout) == SCHEMA, "run scripts/catalog.py"


def test_it_is_standard_and_describes_every_setting():
    Draft7Validator.check_schema(SCHEMA)
    words = {word for _, node in nodes(SCHEMA) for word in node} - set(Draft7Validator.META_SCHEMA["properties"])
    assert words == {"allowComments", "allowTrailingCommas"}
    assert [path for path, node in nodes(SCHEMA) if path and path[-1] != "*" and not node.get("description")] == []
    assert [path for path, node in nodes(SCHEMA) if re.search(r"\(\?[a-zP]|\\[AZ]", node.get("pattern", ""))] == []
    assert SCHEMA["properties"]["graph"]["properties"]["maxFiles"]["default"] == 20000
    VALIDATOR.validate(CATALOG.defaults)


def test_the_examples_in_the_docs_pass_both():
    examples = []
    for page in DOCS.glob("*.md"):
        text = page.read_text()
        in_sentences = [f"{{{pair}}}" for pair in re.findall(r'`("\w+": [^`]+)`', text)]
        for block in [*re.findall(r"(?ms)^```jsonc?\n(.*?)^```", text), *in_sentences]:
            try:
                content = parse_config(block, page)
            except UserError:  # lines of a protocol
                continue
            examples += [content] if set(content) & set(SCHEMA["properties"]) else []
    assert len(examples) >= 30
    assert [each for each in examples if not (is_accepted(each) and VALIDATOR.is_valid(each))] == []


def made_up(spec, chance):
    if chance.random() < 0.9:
        names = {"other": spec.get("additionalProperties", {}), **spec.get("properties", {})}
        if spec.get("type") == "object":
            return {(name := chance.choice(sorted(names))): made_up(names[name], chance)}
        if "items" in spec:
            return [made_up(spec["items"], chance)]
    limits = [spec[key] + step for key in ("minimum", "maximum") if key in spec for step in (-1, 0, 1)]
    return chance.choice(
        chance.choice([SAMPLES, [*spec.get("enum", ()), *spec.get("examples", ()), *limits] or SAMPLES])
    )


def test_it_agrees_with_the_loader_on_made_up_settings():
    chance = random.Random(1)
    verdicts = [(each, is_accepted(each)) for each in (made_up(CATALOG.schema, chance) for _ in range(3000))]
    assert 500 < sum(verdict for _, verdict in verdicts) < 2500
    assert [each for each, verdict in verdicts if VALIDATOR.is_valid(each) != verdict] == []
