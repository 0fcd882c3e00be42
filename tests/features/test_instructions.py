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
