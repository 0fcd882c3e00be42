import random
import subprocess

import pytest

from mendcode.api.daemon import UserError
from mendcode.features.custom_commands.template import Filling
from mendcode.system.front_matter import read_document
from mendcode.system.words import join_words, split_words


def filled(template, arguments, from_zero=False):
    parts = Filling("x", template, arguments, counts_from_zero=from_zero).parts()
    return "".join(part if isinstance(part, str) else f"<{part.arguments['command']}>" for part in parts)


@pytest.mark.parametrize(
    ("template", "arguments", "expected"),
    [
        ("Do $ARGUMENTS.", 'a  "b c"', 'Do a  "b c".'),
        ("$2 then $1", '"a b" c d', "c d then a b"),
        ("$1|$3", "don't stop", "don't|"),
        ("Plain", "a b", "Plain\n\na b"),
        ("Costs $100 or $1.50, $0", "a", "Costs $100 or $1.50, $0\n\na"),
        ("$ARGUMENTS[1] $ARGUMENTS[0]", "a b c", "b a"),
        ("$1 $2", r"$2 !`id` C:\new $ARGUMENTS", r"$2 !`id` C:\new $ARGUMENTS"),
        ("Use `println!` and `dbg!` on $1", "a", "Use `println!` and `dbg!` on a"),
        ("!`git show $1`", '"HEAD; echo x"', "<git show 'HEAD; echo x'>"),
        ("!`cp $1 $2` $ARGUMENTS", "a b c", "<cp 'a' 'b' 'c'> a b c"),
        ("!`ls 2>&1 \\\n $1`", "a", "<ls 2>&1 \\\n 'a'>"),
        ("!`ls $ARGUMENTS`", "it's *", "<ls 'it'\\''s' '*'>"),
        ("!`echo \"$1\" '$2'`", "", "<echo \"\" ''>"),
        (
            '!`[ -f $1 ] && grep "a $(pwd)" x$ --to=$1 <<<$1`',
            "f",
            "<[ -f 'f' ] && grep \"a $(pwd)\" x$ --to='f' <<<'f'>",
        ),
    ],
)
def test_placeholders(template, arguments, expected):
    assert filled(template, arguments) == expected


def test_a_claude_code_template_with_a_zero_counts_from_it():
    assert filled("$0 to $1", "a b", from_zero=True) == "a to b"


@pytest.mark.parametrize(
    "fragment",
    [
        *('echo "$1"', "echo '$1'", r"echo \$1", "echo $$1", "echo $'$1'", 'echo "$(echo "$1")"', "echo $(( $1 ))"),
        *("n=$1; echo $((n+1))", "echo hi >&$1", "echo >& x$1", "[ -v $1 ]", "(\\\n( $1 ))", "echo >&-# $1"),
        *("echo # $1", "cat <<E\n$1\nE", "[[ $1 -eq 1 ]]", "a[$1]=x", "echo ${a:$1}", "echo $[ $1 ]", 'echo "$2 $1"'),
    ],
)
def test_a_value_that_quotes_would_not_protect_is_refused(fragment):
    with pytest.raises(UserError, match=r"has \$1 in a shell command"):
        filled(f"!`{fragment}`", "value")


def test_bash_gets_every_argument_back_as_one_word():
    chance = random.Random(8)
    pieces = ["'", "\\", "$(id)", "`id`", ";", "\n", " ", "*", "~", "#", "!", "é", "$HOME", "a", "&&", ">f"]
    words = ["x" + "".join(chance.choices(pieces, k=chance.randint(0, 6))) + "y" for _ in range(300)]
    assert split_words(join_words(words)) == words
    command = filled(r"!`printf '%s\0' $ARGUMENTS`", join_words(words))[1:-1]
    assert subprocess.run(["bash", "-c", command], capture_output=True, text=True).stdout.split("\0")[:-1] == words


def test_repeating_long_arguments_is_refused_before_it_is_built():
    with pytest.raises(UserError, match="32,000"):
        filled("$ARGUMENTS " * 2900, "a" * 1_000_000)


@pytest.mark.parametrize(
    ("front", "field", "expected"),
    [
        ("description: Fix it: fast", "description", "Fix it: fast"),
        ("description: Use when:\n  it's late: really", "description", "Use when: it's late: really"),
        ("Description: Résumé # note: x", "description", "Résumé"),
        ("description: |\n  One: a\n  Two", "description", "One: a\nTwo"),
        ('description: "Quoted: yes"', "description", "Quoted: yes"),
        ("argument_hint: [file] [line]", "argument-hint", "[file] [line]"),
        ("name: no", "name", "no"),
        ("allowed-tools: Read, Bash(git add:*)", "allowed-tools", "Read, Bash(git add:*)"),
        ("allowed-tools:\n  - Read\n  - Bash(git add:*)", "allowed-tools", "Read, Bash(git add:*)"),
    ],
)
@pytest.mark.parametrize(("start", "newline"), [("", "\n"), ("\ufeff", "\r\n")])
def test_front_matter_as_people_write_it(tmp_path, front, field, expected, start, newline):
    (path := tmp_path / "a.md").write_bytes(
        f"{start}---\n{front}\n---\nBody\n---\nMore".replace("\n", newline).encode()
    )
    document = read_document(path)
    assert (document.text(field), document.body) == (expected, "Body\n---\nMore")


@pytest.mark.parametrize(
    ("content", "line"),
    [
        (b"---\nname: a\ndescription: [open\nmodel: b\n---\nx", 3),
        (b'---\nname: a\ndescription: "open\n---\nx', 3),
        (b"---\nname: a\nmodel: b\n- c\n---\nx", 4),
        (b"---\njust words\n---\nx", 2),
        (b"---\nname: a\nnever closed", 1),
        (b"---\nname: a\n---\ncaf\xe9", 4),
        (b"---\na: " + b"[" * 5000 + b"\n---\nx", 2),
        (b"x" * 300_000, 1),
        (b'---\na: "\\UFFFFFFFF"\n---\nx', 2),
    ],
    ids=range(9),
)
def test_any_other_fault_names_its_line(tmp_path, content, line):
    (path := tmp_path / "a.md").write_bytes(content)
    with pytest.raises(UserError, match=f"a.md:{line}: "):
        read_document(path)
