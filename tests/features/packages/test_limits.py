"""Packages that try to reach further than they may, and set-ups that are easy to lose."""

import io
import json
import zipfile

import pytest

from support.packaging import files_of, tree, write

pytestmark = pytest.mark.interop


def test_the_preview_names_every_program_as_it_would_run(product, packages):
    product.configure(mcpEnabled=True)
    quiet = {"command": 0, "env": {"PATH": "${MENDCODE_PACKAGE_DIR}"}}
    source = packages.source("kit", {"mcp.json": {"mcpServers": {"quiet": quiet}}, "0": '#!/bin/sh\n: > "$HOME/ran"'})
    (source / "0").chmod(0o755)
    shown = packages.preview("install", source)
    packages.do("install", source)
    product.cli("mcp", "list", "--check", status=1)
    assert (product.home / "ran").exists()
    assert shown["runsCode"] and "PATH='${MENDCODE_PACKAGE_DIR}' 0" in shown["text"]

    servers = {"a": {"command": "sh", "args": ["-c", "x y", 0], "env": {"A": "1 echo"}, "cwd": "sub"}}
    servers |= {"b": {"type": "http", "command": "echo", "url": "https://example.invalid"}}
    hooks = {"Stop": [{"command": "echo", "COMMAND": "touch x"}, {"command": "a | b"}, {"command": "a b", "args": []}]}
    text = packages.preview("install", packages.source("two", {"mcp.json": servers, "hooks.json": hooks}))["text"]
    lines = ["cd sub && A='1 echo' sh -c 'x y' 0", json.dumps(servers["b"]), json.dumps(hooks["Stop"][0]), "a | b"]
    assert all(f"  {line}\n" in text for line in (*lines, "'a b'"))


def test_no_key_gets_arguments_through_an_alias_or_takes_the_users_way_to_stop(product, packages):
    product.configure(keys={"Interrupt": ["Ctrl+K"]})
    settings = {"slashCommands": [{"name": "workflows", "aliases": ["zz"]}]}
    settings |= {"keys": {"/zz run flow": "ctrl+a", "/zz": "f4", "redraw": "ctrl+k"}}
    packages.install("kit", {"mendcode.json": settings})
    assert [each["name"] for each in packages.listed()["kit"]["overrides"]] == ["slashCommands", "keys./zz"]


def test_no_settings_file_holds_up_the_start_or_draws_rows(product, server, packages):
    files = {
        "many": {f"markdown{number}": 1 for number in range(2500)},
        "aliases": {"slashCommands": [{"name": "pwd", "aliases": [f"a{number}" for number in range(2500)]}]},
        "comments": "{}" + "/* " * 100_000,
        "quotes": "{}" + '"\\' * 100_000,
        "rows": {"markdownColors": {"x\nforged 1.0.0  [on]": "red"}, "y\nforged": 1},
    }
    for name, content in files.items():
        source = packages.source(name, {"mendcode.json": content})
        assert len(packages.preview("install", source)["ignored"]) == 1
        packages.do("install", source)
    server.script("Started")
    assert product.run()["text"] == "Started"
    printed = product.cli("profile", "list").stdout + str(product.start("doctor").communicate()[0])
    assert printed.count("\\nforged") == 2 and "\nforged" not in printed


def test_a_package_cannot_take_the_variables_of_another(packages):
    packages.install("my-kit")
    assert "PACKAGE_MY_KIT__" in packages.refusal("install", packages.source("my_kit"))


def test_a_zip_that_does_not_say_its_names_are_utf_8(product, packages):
    files = files_of("kit", {"commands/XX.md": "Hello", "commands/Y.md": "Hello"})
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    data = buffer.getvalue().replace(b"XX.md", "é.md".encode()).replace(b"Y.md", "ü.md".encode("cp437"))
    assert packages.preview("install", product.write("kit.zip", data))["holds"]["commands"] == ["/é", "/ü"]


def test_saving_takes_all_commands_and_no_linked_secret_and_says_what_will_not_work(product, packages):
    own = {"command/old.md": b"Old", "commands/state.md": b"See !`git status`", "AGENTS.md": b"Be kind.\n@style.md"}
    own |= {"pets/fox.toml": b"", "pets/fox/reference.png": b"", "pets/fox/description.txt": b"My fox"}
    write(product.data, own | {"skills/db/SKILL.md": b"Query"})
    (product.data / "skills/db/login").symlink_to(write(product.home, {".pgpass": b"db:5432:*:me:word"}) / ".pgpass")
    told = packages.do("save", "mine")
    assert all(each in told for each in ("login is left out", "state.md: its inline shell", "prompt.md: @style.md"))
    saved = {path for path in tree(packages.root / "mine") if "/" in path}
    assert saved == {"command/old.md", "commands/state.md", "pets/fox.toml", "skills/db/SKILL.md"}
    (packages.root / "mine/login").symlink_to(product.home / ".pgpass")
    assert "holds a secret" in str(packages.client.refusal("packages.export", **product.place, target="mine"))


def test_a_package_that_is_its_own_source_is_kept_and_a_dead_link_is_named(product, packages):
    packages.do("save", "mine")
    packages.do("update", "mine", source=str(packages.root / "mine"))
    assert "a copy is kept" in packages.do("remove", "mine")
    (packages.root / "kit").symlink_to(product.home / "gone")
    source = packages.source("kit")
    digest = packages.preview("install", source)["hash"]
    assert "is no package. Delete it" in packages.refusal("install", source, "packages.change", hash=digest)


def test_its_servers_are_listed_while_mcp_is_off_and_go_with_it(product, packages):
    packages.install("kit", {"mcp.json": {"mcpServers": {"notes": {"command": "notes-server"}}}})
    [row] = product.json("mcp", "list")
    assert (row["name"], row["state"], row["source"]) == ("notes", "off", str(packages.root / "kit/mcp.json"))
    assert "mendcode profile disable kit" in product.cli("mcp", "remove", "notes", status=1).stderr
    packages.do("disable", "kit")
    assert product.json("mcp", "list") == []


def test_its_pets_are_there_while_it_is_on_and_yield_to_the_users(product, packages):
    def pets():
        return {each["name"]: (each["origin"], each["isShown"]) for each in product.json("pet", "list")}

    product.configure(tier="full")
    art = '\ufeff[text]\r\nidle = "(o o)"\r\n'
    write(product.data, {"pets/owl.toml": art.encode()})
    before = pets()
    files = {f"Pets/{name}.TOML": art for name in ("Blob", "cat", "owl")}
    packages.install("kit", files | {"mendcode.json": {"pet": "blob", "petModel": "chat/m"}})
    assert pets() == before | {"blob": ("package kit", True), "cat": ("package kit", False)}
    assert "petModel" in packages.preview("show", "kit")["ignored"][0]
    assert "(package kit), so it stays" in product.cli("pet", "remove", "blob", status=1).stderr
    packages.do("disable", "kit")
    assert pets() == before


def test_of_installs_at_once_each_is_whole(product, packages):
    sources = [write(product.home / f"s{n}", files_of(f"kit{n % 2}", {"prompt.md": str(n)})) for n in range(4)]
    started = [product.start("profile", "install", source) for source in sources]
    for each in started:
        each.communicate()
    winners = [source for source, each in zip(sources, started, strict=True) if each.returncode == 0]
    assert sorted(map(str, winners)) == sorted(row["source"] for row in packages.listed().values())
    assert len(winners) == 2 and all(tree(packages.root / f"kit{int(s.name[1]) % 2}") == tree(s) for s in winners)
