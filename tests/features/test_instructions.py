import os

from support.exchange import call


def test_the_users_and_the_projects_files_are_given_nearest_last(product, server):
    (product.home / "dotfiles.md").write_text("USER RULE")
    (product.data / "AGENTS.md").symlink_to(product.home / "dotfiles.md")
    product.write(".git/HEAD", "")
    product.write("agents.MD", "\ufeffROOT RULE\r\nsecond line\r\n")
    product.write("CLAUDE.md", "SHADOWED")
    product.write("app/CLAUDE.md", "APP RULE")
    product.write("other/AGENTS.md", "OTHER RULE")
    product.run("go", "--cwd", "app")
    system = server.requests[0].system
    assert system.index("USER RULE") < system.index("\n\nROOT RULE\nsecond line") < system.index("APP RULE")
    assert "SHADOWED" not in system and "OTHER RULE" not in system


def test_a_nested_file_arrives_once_when_its_folder_is_touched(product, server):
    product.write("pkg/AGENTS.md", "PKG RULE")
    product.write("pkg/deep/a.py", "")
    read = call("read", path="pkg/deep/a.py")
    first, second = product.tools(read, read)
    [third] = product.tools(read, flags=("--continue",))
    assert "PKG RULE" in first and "PKG RULE" not in second + third + server.requests[0].text


def test_a_change_is_appended_and_leaves_the_prefix_alone(product, server):
    rules = product.write("AGENTS.md", "OLD RULE")
    product.run()
    rules.write_text("NEW RULE")
    product.run("two", "--continue")
    product.run("three", "--continue")
    rules.unlink()
    product.run("four", "--continue")
    one, two, three, four = server.requests
    assert two.extends(one) and three.extends(two) and four.extends(three)
    assert "NEW RULE" in two.last and three.history[-1]["content"] == "three" and "no longer applies" in four.last


def test_a_project_link_cannot_bring_in_an_outside_file(product, server):
    (product.home / "secret").write_text("SECRET")
    (product.project / "AGENTS.md").symlink_to(product.home / "secret")
    assert "outside the project" in product.run()["stderr"]
    assert "SECRET" not in server.requests[0].text


def test_a_huge_file_is_cut_with_a_warning(product, server):
    product.write("AGENTS.md", "rule\n" * 1_000_000)
    assert "Only the first 60 KiB" in product.run()["stderr"]
    assert len(server.requests[0].system) < 70_000


def test_includes_are_expanded_once_and_claude_codes_other_files_are_read(product, server):
    (dotfiles := product.home / "dotfiles").mkdir()
    (dotfiles / "agents.md").write_text("@style.md\n@~/tone.md")
    (dotfiles / "style.md").write_text("MY STYLE")
    (product.home / "tone.md").write_text("MY TONE")
    (product.data / "AGENTS.md").symlink_to(dotfiles / "agents.md")
    code = "````md\n```\n@docs/unused.md\n````\n    @docs/unused.md\nSee @docs/unused.md\n@alice\n@param x.y"
    product.write("AGENTS.md", f"\ufeff@docs/règles du jeu.md \r\nROOT RULE\r\n{code}\n@docs/inner.md")
    product.write("docs/règles du jeu.md", "\ufeffOUTER\r\n@inner.md\r\n")
    product.write("docs/inner.md", "INNER")
    product.write("docs/unused.md", "UNUSED")
    product.write("CLAUDE.md", "@AGENTS.md")
    product.write(".claude/CLAUDE.md", "@../AGENTS.md\nCLAUDE RULE")
    product.write("claude.local.md", "LOCAL RULE")
    product.write("pkg/CLAUDE.md", "@../AGENTS.md\n@rules.md")
    product.write("pkg/rules.md", "PKG RULE")
    product.write("pkg/CLAUDE.local.md", "PKG LOCAL")
    product.write("pkg/a.py", "")
    [result] = product.tools(call("read", path="pkg/a.py"))
    system = server.requests[0].system
    assert "MY STYLE\nMY TONE" in system and f"OUTER\nINNER\nROOT RULE\n{code}\n\n" in system
    assert system.index("ROOT RULE") < system.index("CLAUDE RULE") < system.index("LOCAL RULE")
    assert "PKG RULE" in result and "PKG LOCAL" in result and not product.last_run["stderr"]
    sent = server.requests[-1].text
    assert sent.count("ROOT RULE") == sent.count("INNER") == 1 and "UNUSED" not in sent
    assert "loaded: the user's own file, AGENTS.md, .claude/CLAUDE.md, claude.local.md" in sent
    product.run("go", "--tier", "minimalist")
    assert "@docs/inner.md" in server.requests[-1].system and "INNER" not in server.requests[-1].system


def test_an_include_that_may_not_or_cannot_be_followed_is_named_with_its_line(product, server):
    (sibling := product.root / "project-old").mkdir()
    (sibling / "a.md").write_text("FORBIDDEN")
    (product.project / "link.md").symlink_to(sibling / "a.md")
    (product.project / "notes.md").symlink_to(product.write(".env", "FORBIDDEN"))
    os.mkfifo(product.project / "pipe.md")
    files = {"payroll.md": "FORBIDDEN", ".git/config": "FORBIDDEN", "a.png": "\0", "loop.md": "LOOP\n@AGENTS.md"}
    files |= {f"{depth}.md": f"DEPTH {depth}\n@{depth + 1}.md" for depth in range(1, 8)}
    files |= {"big.md": "rule\n" * 100_000, "pkg/AGENTS.md": "\n@gone.md\n" + "@../a.png\n" * 5000}
    for name, text in files.items():
        product.write(name, text)
    product.configure(permissions={"deny": ["read(payroll.md)"]})
    refused = {"../project-old/a.md": "outside", "link.md": "outside", f"{sibling}/a.md": "outside"}
    refused |= {".env": "secrets", "notes.md": "secrets", ".git/config": "secrets", "payroll.md": "permission rule"}
    refused |= {"missing.md": "no such file", "pipe.md": "cannot be read", "a.png": "not UTF-8"}
    product.write("AGENTS.md", "".join(f"@{name}\n" for name in [*refused, "loop.md", "1.md", "big.md"]) + "LATE")
    assert "AGENTS.md:1: @../project-old/a.md is not included" in product.run("go", "-d")["stderr"]
    system = server.requests[0].system
    assert "FORBIDDEN" not in system and system.count("LOOP") == 1 and "DEPTH 5\n@6.md\nrule" in system
    assert "LATE" not in system and "[The file goes on.]" in system and len(system) < 66_000
    lines = product.cli("doctor").stdout.splitlines()
    expected = {f"project/AGENTS.md:{line}: @{name} ": why for line, (name, why) in enumerate(refused.items(), 1)}
    expected |= {"loop.md:2:": "includes itself", "5.md:2:": "5 files deep", "big.md:12": "Only the first 60 KiB"}
    expected |= {"pkg/AGENTS.md:2: @gone.md": "no such file", "pkg/AGENTS.md:102:": "at most 100 includes"}
    assert not [place for place, why in expected.items() if not any(place in each and why in each for each in lines)]


def test_doctor_names_what_claude_code_would_have_read(product, client):
    def warnings():
        found = client.call("daemon.doctor", **product.place)
        return "\n".join(f["text"] for f in found if (f["subject"], f["status"]) == ("instructions", "warning"))

    product.write("AGENTS.md", "Ask @alice about `x @README.md`.\n- Git: @docs/git.md.")
    for name in ("README.md", "docs/git.md", "CLAUDE.md", ".claude/rules/style.md"):
        product.write(name, f"Text of {name}")
    said = warnings()
    assert "AGENTS.md:2: @docs/git.md is only mentioned" in said and "README" not in said
    assert "CLAUDE.md is not used, because AGENTS.md" in said and "rules is not read" in said
    product.write("AGENTS.md", "@CLAUDE.md\n@.claude/rules/style.md\n@docs/git.md\nSee @docs/git.md")
    assert not warnings()
