import dataclasses

from mendcode.api.daemon import Effects, Target
from mendcode.api.daemon.family import Bounds
from mendcode.daemon.permissions import decide
from mendcode.daemon.rules import Rules

EFFECTS = Effects(target=Target("paint/look", "looking", "it looks"))


def test_a_rule_covers_a_target_by_its_name_or_its_group(lab):
    covering = ["eye", "eye(paint)", "eye(Paint/Look)", "eye(*/look)", "eye(pa*)"]
    others = ["eye(pain)", "eye(look)", "eye(paint/input)", "ear(paint)", "read(paint)"]
    for kind in ("allow", "deny"):
        verdicts = [lab.decide(EFFECTS, "eye", **{kind: [rule]}).verdict for rule in covering + others]
        assert verdicts == [kind] * len(covering) + ["ask"] * len(others)


def test_an_agent_confined_to_the_project_reaches_no_target(lab):
    workspace = dataclasses.replace(lab.workspace("full"), bounds=Bounds(is_confined=True))
    assert decide("eye", EFFECTS, workspace, Rules(workspace), lab.scratch).verdict == "deny"
