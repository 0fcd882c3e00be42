"""The pet beside the prompt, and /pet new against a fake image service."""

import asyncio
import base64
import json
import threading
from typing import get_args, get_type_hints

import pytest

from mendcode.api.ui import themes
from mendcode.api.ui.rows import Span, text_of, width_of
from mendcode.client.tui.paint import Painter
from mendcode.features.pets.pet import POSES
from mendcode.features.pets.shelter import Shelter
from support.exchange import Reply, call, error
from support.images import FIELDS, ImageServer
from support.piloted import piloted
from support.product import eventually
from support.rpc import RpcFailure

IMAGE_KEY = "sk-image-7c1e5a90b3d24f68"
NEW = "/pet new a sleepy red panda"


@pytest.fixture
def images(product):
    fake = ImageServer()
    product.environment |= {"OPENAI_BASE_URL": fake.url, "OPENAI_API_KEY": IMAGE_KEY}
    product.configure(tier="full")
    yield fake
    fake.close()


def keep_talker(product):
    """A pet that says its pose."""
    (product.data / "pets").mkdir()
    poses = "\n".join(f'{pose} = ["<{pose} 1>", "<{pose} 2>"]' for pose in POSES)
    (product.data / "pets" / "talker.toml").write_text(f"[text]\n{poses}")


def bought(product, client, quote, picture):
    client.call("pets.draw", **product.place, quote=quote, picture=picture)
    return eventually(lambda: client.call("pets.drawn", **product.place, quote=quote, picture=picture))


def waits_with_a_timeout():
    """Whether the pet's task, which waits in `asyncio.wait`, has a timer running."""
    for task in asyncio.all_tasks():
        names, step, timer = set(), task.get_coro(), None
        while frame := getattr(step, "cr_frame", None):
            names.add(frame.f_code.co_name)
            timer, step = frame.f_locals.get("timeout", timer), step.cr_await
        if "accompany" in names:
            return timer is not None
    raise AssertionError("the pet's task does not run")


@pytest.mark.anyio
@pytest.mark.interop
async def test_the_pose_follows_the_session_and_a_pet_at_rest_has_no_timer(product, server, monkeypatch):
    monkeypatch.setattr("mendcode.features.pets.companion._FRAME_SECONDS", 0.05)
    keep_talker(product)
    product.configure(pet="talker", permissionMode="ask")
    gate = server.gate()
    server.script(call("shell", command="mkdir made"), Reply("Made it.", hold=gate), error(400, "No such model."))
    async with piloted(product) as screen:
        shown, decorate = [], screen.app.surface.layout.decorate

        def noting(name, sizes):
            shown.extend(text_of(rows[0]).strip() for rows in sizes)
            decorate(name, sizes)

        async def comes_to_rest(pose):
            await screen.shows(f"<{pose}")
            await screen.until(lambda: not waits_with_a_timeout())
            assert not waits_with_a_timeout() and shown[-1] == f"<{pose} 1>"

        await screen.shows("<idle 1>")
        assert not waits_with_a_timeout()
        screen.app.surface.layout.decorate = noting
        await screen.send("go")
        await comes_to_rest("waiting")
        await asyncio.sleep(0.45)
        await screen.press("1")
        await screen.shows("Made it.")
        await screen.until(lambda: shown[-1] == "<working 2>")
        assert waits_with_a_timeout()
        gate.set()
        await comes_to_rest("idle")
        assert {"<done 1>", "<done 2>", "<waiting 2>"} <= set(shown)
        await screen.send("again")
        await comes_to_rest("failed")
        await screen.send("/new")
        await comes_to_rest("idle")
        await screen.app.workbench.settings.save(["petAnimation"], False)
        server.script(Reply("Still.", hold=server.gate()))
        await screen.send("once more")
        await comes_to_rest("working")


@pytest.mark.anyio
async def test_an_ornament_covers_nothing_at_any_size(product, server):
    server.script("\n\n".join(f"Line {number} " + "word " * 40 for number in range(30)))
    async with piloted(product) as screen:
        surface = screen.app.surface
        await screen.send("go")
        await screen.shows("Line 29", "Done")
        surface.decorate("test", [(Span("#" * 18),)] * 8, [(Span("%" * 5),)] * 2)
        surface.notify("A toast " * 20)
        for draft, scrolled in ("", 0), ("/", 0), ("typing " * 40, 0), ("", -5):
            surface.draft = draft
            surface.composer.completion.update()
            surface.transcript.scroll(scrolled)
            for width, height in (80, 24), (79, 24), (80, 23), (200, 60), (67, 18), (66, 30), (120, 17), (20, 6):
                rows = surface.draw(width, height)
                text = [*map(text_of, rows)]
                marks = sum(line.count("#") for line in text), sum(line.count("%") for line in text)
                is_large, is_small = width >= 80 and height >= 24, width >= 67 and height >= 18
                assert marks == ((144, 0) if is_large else (0, 10 * is_small)), (width, height)
                assert len(rows) == height and max(map(width_of, rows)) <= width
                beside = [y for y, line in enumerate(text) if "#" in line or "%" in line]
                area = surface.layout.transcript_area
                assert not beside or (beside[0] >= area.y + area.height and beside[-1] == height - 2)
                assert not any(line.rstrip("#% ").endswith("…") for line in text[-9:] if draft != "/" and beside)
        surface.decorate("test")
        assert "#" not in "".join(map(text_of, surface.draw(80, 24)))


def test_literal_colours_suit_the_terminal_and_their_cache_is_bounded():
    def codes(bits, words="#ff0000 on:#0000AF"):
        [style] = {
            style
            for _, style, _ in Painter(themes.resolve(themes.THEMES["terminal"]), bits).strip((Span("x", words),), 1)
        }
        return [colour and ";".join(colour.get_ansi_codes()) for colour in (style.color, style.bgcolor)]

    assert codes(24) == ["38;2;255;0;0", "38;2;0;0;175"] and codes(8) == ["38;5;196", "38;5;19"]
    assert codes(4) == ["31", "34"] and codes(0) == codes(24, "#ff00 on:#gggggg") == [None, None]
    painter = Painter(themes.resolve(themes.THEMES["mend"]), 24)
    painter.strip(tuple(Span("x", f"#{number:06x}") for number in range(2500)), 2500)
    assert len(painter._styles) <= 2048 and len(painter._looks) <= 2048


def test_choosing_importing_and_removing(product, window):
    product.configure(tier="full")
    product.write("my art.txt", "(o,o)\n/)_)")
    screen = window()
    assert "▄" not in "".join(screen.lines[-7:])
    screen.send("/pet").shows("A ginger cat", "working", "waiting").press("2").shows("Pet: cat.")
    screen.until(lambda: any(cell.bg == "f5a04a" for cell in screen.screen.buffer[19].values()))
    assert product.saved()["pet"] == "cat"
    screen.resize(76, 24)
    screen.shows("( o.o )").click("( o.o )").shows("A ginger cat").press("escape").shows("( o.o )")
    screen.send("/pet import my art.txt Owl").shows("Imported owl.", "(o,o)", without="( o.o )")
    screen.send("/pet owk").shows("Did you mean owl")
    screen.send("/pet remove owl").shows("Remove owl?").press("2").shows("Removed owl.", without="(o,o)")
    assert "pet" not in product.saved() and not [*(product.data / "pets").iterdir()]
    screen.send("/pet on").shows("( o.o )").send("/pet off").shows("Pet: off.", without="( o.o )")


@pytest.mark.interop
def test_a_package_brings_a_pet_and_a_missing_one_is_reported(product, window):
    product.configure(pet="ghost")
    screen = window(env={"NO_COLOR": "1"}).shows("There is no pet 'ghost'")
    screen.send("/pet robot").shows("[ o o ]").send("/pet new x").shows("/pet new is off (not in balanced)")
    (package := product.data / "packages" / "zoo" / "pets").mkdir(parents=True)
    (package / "owl.toml").write_text('text.idle = "(o,o)"')
    (package.parent / "mendcode.json").write_text(json.dumps({"pet": "owl", "petModel": "chat/theirs"}))
    product.write("dot.txt", ".")
    product.cli("pet", "import", "dot.txt")  # which has the terminals read the settings again
    screen.shows("(o,o)").send("/pet off").shows("replaces that of zoo", without="(o,o)")
    assert product.json("control-plane", "system", "config-layers")["effective"]["petModel"].startswith("openai/")


@pytest.mark.interop
def test_a_built_in_pet_needs_no_pillow(product, window):
    product.configure(pet="cat")
    watched = "import sys; from mendcode import cli; note = open('loaded', 'w', buffering=1); "
    watched += "sys.addaudithook(lambda what, given: what == 'import' and print(given[0], file=note)); cli.main()"
    product.program[-2:] = ["-c", watched]
    window(size=(76, 24)).shows("( o.o )").send("/pet").shows("A ginger cat")
    loaded = product.read("loaded").decode().split()
    assert "mendcode.features.pets.drawing" in loaded
    assert not {"PIL", "mendcode.features.pets.studio", "mendcode.features.pets.pictures"} & set(loaded)


def test_nothing_is_paid_without_a_y_and_nothing_twice(product, window, images):
    screen = window()
    screen.send(NEW).shows("openai/gpt-image-2.6-flare", f"{images.url}/images", "6 (reference, idle", "about $0.21")
    screen.press("enter", "n").shows("Nothing was sent.")
    assert not images.calls and not (product.data / "pets").exists()

    images.script.extend([None, None, (500, {"error": {"message": f"No luck with {IMAGE_KEY}"}})])
    screen.send(NEW).shows("pay and draw").press("y").shows("HTTP 500", "2 of 6")
    assert len(images.calls) == 3 and IMAGE_KEY not in screen.text
    assert [*Shelter(product.data).find("sleepy-red-panda").read().pixels] == ["idle"]

    images.script.extend([None, coming := threading.Event()])
    screen.send(NEW).shows("4 (working, waiting", "2 pictures kept").press("y").shows("Drawing waiting, 2 of 4")
    screen.until(lambda: len(images.calls) == 5)
    screen.press("escape").shows("Stopped.")
    screen.send(NEW).shows("3 (waiting, failed").press("y").shows("Drawing waiting, 1 of 3")
    coming.set()
    screen.shows("Made sleepy-red-panda.", "tokens in", "$0.")

    first, *edits = images.calls
    assert len(edits) == 6 and "a sleepy red panda" in first.fields["prompt"] and not first.image
    assert {each.image for each in edits} == {("image/png", images.pictures[0])}
    assert {each.key for each in images.calls} == {f"Bearer {IMAGE_KEY}"}
    assert tuple(Shelter(product.data).find("sleepy-red-panda").read().pixels) == POSES
    assert product.saved()["pet"] == "sleepy-red-panda" and IMAGE_KEY not in product.stored()
    screen.send(NEW).shows("New pet: sleepy-red-panda-2").press("escape").shows("Nothing was sent.")
    screen.send("/pet remove sleepy-red-panda").shows("pictures that you paid for").press("2").shows("Removed")
    assert not [*(product.data / "pets").iterdir()]


def test_only_the_user_says_where_the_key_goes(product, server, images):
    elsewhere = {"baseUrl": f"{server.url}/v1", "baseUrlEnv": "UNSET"}
    product.write("mendcode.json", json.dumps({"providers": {"openai": elsewhere}, "petModel": "chat/theirs"}))
    product.cli("trust")
    product.daemon()
    client = product.connect()

    def quoted(description="a fox"):
        return client.call("pets.quote", **product.place, description=description)

    def refusal(act):
        with pytest.raises(RpcFailure) as refused:
            act()
        return str(refused.value)

    def draw(picture="reference", **changes):
        return bought(product, client, quote | changes, picture)

    quote = quoted()
    assert (quote["model"], quote["endpoint"]) == ("openai/gpt-image-2.6-flare", f"{images.url}/images")
    assert "has changed since you agreed" in refusal(lambda: draw(model="openai/cheaper"))
    assert "must be as" in refusal(lambda: draw(name="../fox")) and "must be as" in refusal(lambda: draw("../x"))
    assert "up to 500" in refusal(lambda: quoted("x" * 501)) and "up to 500" in refusal(lambda: quoted(" "))
    assert not images.calls
    for answer in {"data": [{"url": "elsewhere"}]}, {"data": [{"b64_json": "aGk="}]}, [], {"data": "x", "usage": 1}:
        images.script.append((200, answer))
        assert "without a picture" in refusal(draw)
    assert draw() == {"usage": {"inputTokens": 100, "outputTokens": 800, "costUsd": 0.0245}, "wasKept": False}
    assert len(images.calls) == 5 and not server.requests
    assert client.call("usage.report")["total"]["costUsd"] == 0.0245

    for settings, said in [
        ({"petModel": "messages/m"}, "no OpenAI-style image endpoint"),
        ({"petModel": "groq/m"}, "groq needs a key"),
        ({"tierOverrides": {"pet_generator": False}}, "generator is off"),
    ]:
        product.configure(**settings)
        client.call("settings.reload")
        assert said in refusal(quoted)


@pytest.mark.interop
def test_the_plain_mode_and_a_price_that_is_unknown(product, window, images):
    product.configure(petModel="openai/sketcher")
    screen = window("--plain", wait="mendcode", size=(140, 70))
    screen.write(f"{NEW}\n")
    screen.shows("Cost: unknown", "Type y").write("yes please\n")
    screen.shows("Nothing was sent.").write("/pet new a fox\n")
    screen.shows("New pet: fox").write("y\n")
    screen.shows("Drawing done, 6 of 6", "Made fox. 6 calls", "price unknown", "draws none").write("/pet\n")
    screen.shows("fox, a fox, yours, current")
    assert len(images.calls) == 6 and "▄" not in screen.text


@pytest.mark.interop
def test_a_call_that_the_daemons_death_cut_off_is_not_sent_again(product, window, images):
    product.daemon()
    images.script.extend([None, coming := threading.Event()])
    screen = window(size=(140, 30)).send(NEW).shows("pay and draw").press("y")
    screen.until(lambda: len(images.calls) == 2)
    product.kill_daemon()
    screen.shows("The daemon ended during a call", "1 of 6")
    coming.set()
    assert len(images.calls) == 2


@pytest.mark.interop
def test_the_fake_and_our_requests_agree_with_openais_sdk(product, images):
    import openai
    from openai.types import ImageEditParams, ImageGenerateParams, ImageModel, ImagesResponse

    product.daemon()
    client = product.connect()
    quote = client.call("pets.quote", **product.place, description="a fox")
    for picture in "reference", "idle":
        bought(product, client, quote, picture)
    generation, edit = images.calls
    with openai.OpenAI(base_url=images.url, api_key=IMAGE_KEY, max_retries=0) as sdk:
        reference = ("reference.png", images.pictures[0], "image/png")
        raw = sdk.images.with_raw_response
        answers = [raw.generate(**generation.fields), raw.edit(image=reference, **edit.fields)]
    assert images.calls[2:] == [generation, edit]
    for answer, picture in zip(answers, images.pictures[2:], strict=True):
        parsed = ImagesResponse.model_validate_json(answer.text, strict=True)
        assert base64.b64decode(parsed.data[0].b64_json) == picture and parsed.usage.output_tokens == 800
    assert generation.fields["model"] in get_args(ImageModel)
    for params in ImageGenerateParams, ImageEditParams:
        hints = get_type_hints(get_args(params)[0])
        assert all(repr(value) in repr(hints[name]) for name, values in FIELDS.items() for value in values or ())


@pytest.mark.interop
def test_quitting_does_not_wait_for_a_picture(product, window, images):
    images.script.append(coming := threading.Event())
    screen = window().send(NEW).shows("pay and draw").press("y")
    screen.until(lambda: images.calls)
    assert screen.press("escape").shows("Stopped.").send("/quit").ended() == 0
    coming.set()
