import random

import jsonc
import pytest

from mendcode.system.config_file import edit
from mendcode.system.paths import on_shared_file_system


@pytest.mark.parametrize(
    ("before", "keys", "value", "after"),
    [
        ("", ["a"], 1, '{\n  "a": 1\n}\n'),
        ("// note", ["a", "b"], True, '// note\n{\n  "a": {"b": true}\n}\n'),
        ('{\n\t"a": 1 // why\n}', ["b"], 2, '{\n\t"a": 1, // why\n\t"b": 2\n}'),
        ('{\r\n  "a": 1,\r\n}', ["b"], 2, '{\r\n  "a": 1,\r\n  "b": 2\r\n}'),
        ('{"A": /* x */ [1, {"a": 2}], "u": "//"}', ["a"], 3, '{"A": /* x */ 3, "u": "//"}'),
        ('{\n  "a": 1,\n  "b": 2\n}', ["b"], None, '{\n  "a": 1\n}'),
        ('{"a": 1, "a": 2}', ["a"], None, "{}"),
        ('{"a": 1}', ["a", "b"], None, '{"a": 1}'),
    ],
)
def test_an_edit_changes_one_value(before, keys, value, after):
    assert edit(before, keys, value) == after


@pytest.mark.parametrize("seed", range(5))
def test_any_edits_keep_the_comments_and_mean_what_was_asked(seed):
    chance = random.Random(seed)
    text = '/* 1 */ {\n  // 2 "x": {\n  "a": {"a": 0, /* 3 } */ "b": "http://x"}, // 4\n  "b": {}\n  // 5\n} // 6'
    expected = jsonc.loads(text)
    for _ in range(100):
        outer, inner, value = chance.choice("abc"), chance.choice("abc"), chance.choice([None, True, 'q"//', [1, {}]])
        text = edit(text, [outer, inner], value)
        if value is None:
            expected.get(outer, {}).pop(inner, None)
        else:
            expected.setdefault(outer, {})[inner] = value
        assert jsonc.loads(text) == expected
    assert all(comment in text for comment in ("/* 1 */", '// 2 "x": {\n', "/* 3 } */", "// 4\n", "// 5\n", "// 6"))


def test_the_nearest_mount_says_whether_a_file_system_is_shared(tmp_path):
    table = tmp_path / "mounts"
    table.write_text("/dev/a / ext4 rw\nhost:/x /my\\040share nfs4 rw\n/dev/b /my\\040share/local ext4 rw\n")
    paths = ["/my share", "/my share/data/db", "/my share/local/db", "/my shared/db"]
    assert [on_shared_file_system(path, table) for path in paths] == [True, True, False, False]
