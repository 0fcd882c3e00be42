from support.exchange import call


def skill(description, body="BODY", more=""):
    return f"---\ndescription: {description}\n{more}---\n{body}"


def test_only_names_descriptions_and_paths_enter_the_prompt(product, server, commands):
    shared = product.write(
        ".agents/skills/docs/SKILL.md",
        "\ufeff" + skill("Écrit: docs", more="name: Doc-Writing\n").replace("\n", "\r\n"),
    )
    (product.project / ".claude").mkdir()
    (product.project / ".claude/skills").symlink_to("../.agents/skills")
    product.write(".codex/skills/group/deep/skill.md", skill("Nested"))
    product.write(".codex/skills/group/deep/examples/SKILL.md", skill("EXAMPLE"))
    product.write(".codex/skills/manual/SKILL.md", skill("MANUAL", more="disable-model-invocation: true\n"))
    product.write(".codex/skills/quiet/SKILL.md", skill("Quiet", more="user-invocable: false\n"))
    product.write(".codex/skills/bad/SKILL.md", "---\nname: bad\ndescription: [\n---\n")
    product.write(".codex/skills/bare/SKILL.md", "No front matter")
    for name, description in (("outside", "OUTSIDE"), (".claude/skills/homely", "HOMELY"), ("dotfiles", "Linked")):
        (product.home / name).mkdir(parents=True)
        (product.home / name / "SKILL.md").write_text(skill(description, "OWN BODY"))
    (product.project / ".codex/skills/out").symlink_to(product.home / "outside")
    commands.own("skills/deep/SKILL.md", skill("SHADOWED"))
    (product.data / "skills/own").mkdir()
    (product.data / "skills/own/SKILL.md").symlink_to(product.home / "dotfiles/SKILL.md")

    read, write = product.tools(
        call("read", path=str(own := product.data / "skills/own/SKILL.md")),
        call("write", path=str(own), content=""),
        flags=(),
    )
    assert "OWN BODY" in read and "Not run" in write
    system = server.requests[0].system
    assert f"- doc-writing: Écrit: docs (file: {shared})" in system and system.count("Écrit") == 1
    assert all(f"- {line} (file: " in system for line in ("deep: Nested", "quiet: Quiet", "own: Linked"))
    assert not any(text in system for text in ("BODY", "EXAMPLE", "MANUAL", "OUTSIDE", "HOMELY", "SHADOWED"))
    assert {name for name, each in commands.listed().items() if each["kind"] == "skill"} == {
        "doc-writing",
        "deep",
        "manual",
        "own",
    }
    warnings = commands.warnings()
    assert all(text in warnings for text in ("bad/SKILL.md:", "bare/SKILL.md:1", "out:1", "has the name deep"))
    assert not commands.client.call("skills.list", cwd=str(product.home), environment=product.environment)[2:]


def test_a_skill_is_used_by_name_and_can_be_switched_off(product, server, commands):
    path = product.write(".claude/skills/docs/SKILL.md", skill("Docs", "DOCS for $ARGUMENTS; awk '$1' !`touch ran`"))
    product.write(".claude/skills/path/SKILL.md", skill("Paths", "PATH BODY"))
    product.write(".claude/skills/verify/SKILL.md", skill("Mine", "MY VERIFY"))
    commands.run("docs", "the API")
    assert "DOCS for the API; awk '$1' !`touch ran`" in server.requests[-1].history[-1]["content"]
    assert "MY VERIFY" not in commands.text("verify") and "MY VERIFY" in commands.text("skill:verify")
    assert "runs as /skill:verify" in commands.warnings()

    def says(text):
        product.prompt(commands.client, text, session=commands.session)
        commands.client.until("turn.finished")
        assert server.requests[-1].extends(server.requests[-2])
        return server.requests[-1].history[-1]["content"]

    assert "DOCS for" in (last := says("With $docs, fix $PATH.")) and "PATH BODY" not in last
    assert says("again") == "again"
    product.configure(disabledSkills=["Docs"])
    assert "- path:" in (last := says("$docs")) and "DOCS" not in last and "- docs" not in last
    assert "docs" not in commands.listed()
    product.configure(disabledSkills=[], activeSkills=[str(path)])
    assert [each["name"] for each in commands.call("skills.list") if each["on"]] == ["docs"]
    product.configure(activeSkills=[])
    assert "no longer applies: skills" in says("none")


def test_a_style_takes_effect_at_once_and_leaves_the_prefix_alone(product, server, commands):
    product.write(".claude/output-styles/Pirate.md", "---\ndescription: Arr\n---\nTALK LIKE A PIRATE")
    product.write(".mendcode/output-styles/concise.md", "HIJACKED")
    session = product.prompt(commands.client)
    commands.client.until("turn.finished")

    def told(**settings):
        product.configure(**settings)
        product.prompt(commands.client, session=session)
        commands.client.until("turn.finished")
        assert server.requests[-1].extends(server.requests[-2])
        return server.requests[-1].history[-1]["content"]

    def is_caveman_on():
        return next(row["on"] for row in product.json("tier")["features"] if row["id"] == "caveman")

    assert "PIRATE" in told(outputStyle="pirate") and not is_caveman_on()
    assert "result first" in told(outputStyle="concise") and "concise.md:1" in commands.warnings()
    assert "Drop articles" in told(outputStyle="Caveman") and is_caveman_on()
    assert "no longer applies" in told(tierOverrides={"caveman": False})
    assert told(outputStyle="gone") == "go" and "no output style gone" in commands.warnings()


def test_a_skill_written_for_claude_code_finds_its_own_folder(product, commands):
    path = product.write(".claude/skills/pdf/SKILL.md", skill("PDFs", "Run ${CLAUDE_SKILL_DIR}/fill.py"))
    assert f"Run {path.parent}/fill.py" in commands.text("pdf")


def test_a_bundled_prompt_that_gives_way_is_no_fault(product, commands):
    product.configure(experimental={"pr_review": True})
    product.write(".claude/commands/review.md", "Mine")
    assert "runs as" not in commands.warnings()
