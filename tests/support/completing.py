"""Pressing Tab in a real shell, and seeing what the finished line passes to the program."""

import shlex
import shutil

from support.window import Window

# What is typed, with a tab for Tab, and the arguments that come of it.
LINES = [
    ("sess\tinte\t", ["session", "interrupt"]),
    ("control-\tsy\tco\t", ["control-plane", "system", "config-layers"]),
    ("daemon serv\tins\t", ["daemon", "service", "install"]),
    ("--tier min\t--effort xh\tdoct\t", ["--tier", "minimalist", "--effort", "xhigh", "doctor"]),
    ("run --permission-m\ted\t", ["run", "--permission-mode", "edits"]),
    ("run --permission-mode=ed\t", ["run", "--permission-mode=edits"]),
    ("-m ollama/qwen:7b --tier=full doct\t", ["-m", "ollama/qwen:7b", "--tier=full", "doctor"]),
    ("-d sess\tlist --her\t--format j\t", ["-d", "session", "list", "--here", "--format", "json"]),
    ("session export abcd --format mar\t", ["session", "export", "abcd", "--format", "markdown"]),
    ("tier code_m\tdef\t", ["tier", "code_mode", "default"]),
    ("upgr\t--channel ni\t", ["upgrade", "--channel", "nightly"]),
    ("env set NAME --global --scope pr\t", ["env", "set", "NAME", "--global", "--scope", "project"]),
    ("run --file my\t", ["run", "--file", "my $notes.txt"]),
    ("run --file=my\t", ["run", "--file=my $notes.txt"]),
    ("run --file two\\ w\tin\t", ["run", "--file", "two words/inner.md"]),
    ("--cwd tw\t", ["--cwd", "two words"]),
    ("stora\t", ["storage"]),  # although a folder has that name
    ("run sess\t", ["run", "sess"]),
    ("run my\t", ["run", "my"]),
    ("explain doct\t", ["explain", "doct"]),
    ("run -- --permission-m\t", ["run", "--", "--permission-m"]),
]


def check_completion(product, shell, load):
    """`shell` is an interactive shell's command line, and `load` is what a user types to switch completion on."""
    session = product.run()["session"]
    (other := product.home / "other data").mkdir()
    shutil.copy(product.data / "mendcode.json", other)
    elsewhere = product.run("go", "--dir", other)["session"]
    for name in ("my $notes.txt", "two words/inner.md", "twin.txt", "storage/kept"):
        product.write(name, "")
    passed = product.root / "passed"
    record = f"printf '%s\\n' \"$@\" >> {shlex.quote(str(passed))}"
    product.install("mendcode", f'[ "$1" = completion ] && exec {shlex.join(product.program)} "$@"\n{record}')
    lines = [
        *LINES,
        ("session show \t", ["session", "show", session]),
        (f"run --session {session[:2]}\t", ["run", "--session", session]),
        ("--dir ../home/other\\ data session undo \t", ["--dir", "../home/other data", "session", "undo", elsewhere]),
    ]
    product.program = shell
    window = Window(product, size=(160, 50), env={"TERM": "dumb"})
    window.write(f"{load}; printf 'is %s\\n' loaded\r")
    window.shows("is loaded")
    for typed, expected in lines:
        passed.write_text("")
        window.write(f"mendcode {typed}\r")
        got = window.until(passed.read_text).splitlines()
        assert [word.removesuffix("/") for word in got] == expected, window.text
        assert got[-1] != "storage/"
