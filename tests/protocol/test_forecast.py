import pytest

from mendcode.protocol.forecast import turns_left


@pytest.mark.parametrize(
    ("sizes", "left"),
    [
        ([10, 20], None),
        ([10, 10, 10], None),
        ([10, 20, 40], 4),
        ([80, 90, 10, 20], 8),  # the drop was a compaction, and is no turn that shrinks the context
        ([60, 90, 120], 0),
    ],
)
def test_turns_left_before_100_tokens(sizes, left):
    assert turns_left(sizes, sizes[-1], 100) == left
