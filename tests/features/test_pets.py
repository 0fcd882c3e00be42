"""The pets' format, importing, and `mendcode pet`."""

import random
from pathlib import Path

import pytest
from PIL import Image

from mendcode.api.ui.rows import text_of, width_of
from mendcode.features.pets.drawing import in_pixels, in_text
from mendcode.features.pets.importing import import_pet
from mendcode.features.pets.pet import POSES, Pet, read_pet, written
from mendcode.features.pets.shelter import Shelter
from mendcode.system.errors import UserError
from support.images import encoded, figure

SPRITE = ["r..r.", "rrrr.", "rwwrb", "rrrr."]
COLOURS = {"r": (200, 30, 30, 255), "w": (255, 255, 255, 255), "b": (20, 40, 220, 255)}


def sprite(scale=1, background=(0, 0, 0, 0)):
    image = Image.new("RGBA", (9, 8), background)
    for y, row in enumerate(SPRITE):
        for x, mark in enumerate(row):
            if mark in COLOURS:
                image.putpixel((x + 1, y + 3), COLOURS[mark])
    return image.resize((9 * scale, 8 * scale), Image.Resampling.NEAREST)


def imported(folder, name, content):
    (folder / name).write_bytes(content)
    shelter = Shelter(folder / "data")
    return shelter.find(import_pet(shelter, folder / name, None)[0]).read()


def colours_of(pet, pose="idle", frame=0):
    return [[pet.colours.get(mark) for mark in row] for row in pet.pixels[pose][frame]]


def test_every_built_in_has_five_different_poses_of_one_size_in_both_forms(tmp_path):
    pets = Shelter(tmp_path).pets()
    assert [*pets] == ["axolotl", "cat", "duck", "robot"]
    for pet in (kept.read() for kept in pets.values()):
        assert tuple(pet.pixels) == tuple(pet.text) == POSES
        for film in in_pixels(pet), in_text(pet):
            frames = [frame for each in film.values() for frame in each]
            [(width, height)] = {(width_of(row), len(frame)) for frame in frames for row in frame}
            assert width <= 18 and height <= 6
            assert len({tuple(each[0]) for each in film.values()}) == 5 and film["working"][0] != film["working"][1]
        assert all(row.isascii() for each in pet.text.values() for frame in each for row in frame)


def test_any_pet_is_read_as_it_was_written(tmp_path):
    chance = random.Random(13)
    for _ in range(40):
        width, height = chance.randint(1, 9), chance.randint(1, 9)

        def frames(marks, width=width, height=height):
            rows = ("".join(chance.choices(marks, k=width)) for _ in range(99))
            return [[next(rows) for _ in range(height)] for _ in range(chance.randint(1, 3))]

        poses = ["idle", *chance.sample(POSES[1:], 2)]
        pixels, text = ({pose: frames(marks) for pose in poses} for marks in ("ab.", "'''\"\\#é猫"))
        pet = Pet('It\'s "mine" \\ 猫', {"a": "#102030", "b": "#ffffff"}, pixels, text)
        (tmp_path / "p.toml").write_text(written(pet), "utf-8")
        assert read_pet(tmp_path / "p.toml") == pet


def test_a_pet_as_people_save_it(tmp_path):
    clean = Shelter(tmp_path).find("cat")
    text = clean.path.read_text().replace("[colours]", "[Colors]").replace("idle", "IDLE").replace("f5a04a", "F5A04A")
    assert (
        imported(tmp_path, "My Cat.TOML", b"\xef\xbb\xbf" + text.replace("\n", " \r\n").replace("''' ", "'''").encode())
        == clean.read()
    )
    assert "my-cat" in Shelter(tmp_path / "data").pets()


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("[pixels", "line 1|end of document"),
        ("about = 'x'", "needs `pixels` or `text`"),
        ("text.done = 'x'", "with an `idle` pose"),
        ("text.idel = 'x'", "Did you mean idle"),
        ("text = 3", "must be a table"),
        ("text.idle = [1]", "must be a text"),
        (f"text.idle = '{'x' * 41}'", "at most 40 by 12"),
        ("colours.a = 'red bold'\npixels.idle = 'a'", "a colour is written as"),
        ("colours.a = '#000000'\npixels.idle = 'ab'", "'b', which is not in `colours`"),
        ('colours.a = "#000000"\npixels.idle = "aa\\na"', "row 2"),
    ],
)
def test_a_broken_pet_is_refused_with_the_reason(tmp_path, text, said):
    with pytest.raises(UserError, match=said):
        imported(tmp_path, "p.toml", text.encode())
    assert not (tmp_path / "data").exists()


def test_a_sprite_comes_out_pixel_for_pixel_however_it_was_saved(tmp_path):
    turned = Image.Exif()
    turned[0x0112] = 6
    saved = {
        "small.png": encoded(sprite()),
        "enlarged.png": encoded(sprite(13)),
        "on-white.bmp": encoded(sprite(7, "white").convert("RGB"), "BMP"),
        "on-green.tiff": encoded(sprite(3, "lime"), "TIFF"),
        "palette.png": encoded(sprite(4).quantize()),
        "still.gif": encoded(sprite(4), "GIF"),
        "lossless.webp": encoded(sprite(2), "WEBP", lossless=True),
        "turned.png": encoded(sprite(5).rotate(90, expand=True), exif=turned),
        "misnamed.txt": encoded(sprite()),
    }
    expected = [[f"#{bytes(COLOURS[mark][:3]).hex()}" if mark != "." else None for mark in row] for row in SPRITE]
    for name, content in saved.items():
        assert colours_of(imported(tmp_path, name, content)) == expected, name


def test_a_large_picture_loses_its_margin_and_background_but_not_its_eyes(tmp_path):
    face = figure("#202080", 1300, "white").convert("RGB")
    deep = face.convert("L").convert("I").point(lambda value: value * 257).convert("I;16")
    saved = {"a.jpg": encoded(face, "JPEG"), "b.jpg": encoded(face.convert("CMYK"), "JPEG"), "c.png": encoded(deep)}
    for name, content in saved.items():
        pet = imported(tmp_path, name, content)
        rows = colours_of(pet)
        assert (len(rows), len(rows[0])) == (16, 16) and not rows[0][0] and not rows[15][15]
        assert rows[6][4] > "#e0" and rows[12][8] < "#40" and len(pet.colours) <= 32
    assert all(text_of(row).isascii() for row in in_text(pet)["idle"][0])
    assert [text_of(in_pixels(pet)[pose][0][0])[-1] for pose in POSES] == [" ", " ", "?", "!", "*"]


def test_a_folder_gives_the_poses_and_a_gif_their_frames(tmp_path):
    (folder := tmp_path / "Blob").mkdir()
    figure("red").save(folder / "IDLE.PNG")
    moving = [figure((10 * step, 0, 255, 255)) for step in range(20)]
    moving[0].save(folder / "working.gif", save_all=True, append_images=moving[1:], disposal=2)
    (small := Image.new("RGBA", (256, 256))).paste(figure("green", 128), (10, 10))
    small.save(folder / "failed.png")
    shelter = Shelter(tmp_path)
    assert import_pet(shelter, folder, None) == ("blob", "Imported blob. For waiting, done it shows idle with a sign.")
    pet = shelter.find("blob").read()
    assert len({colours_of(pet, "working", frame)[12][8] for frame in range(len(pet.pixels["working"]))}) == 7
    assert [any(row) for row in colours_of(pet, "failed")] == [False] * 8 + [True] * 8
    (folder / "done.txt").write_text(":)")
    with pytest.raises(UserError, match="Use one kind"):
        import_pet(shelter, folder, "mixed")


def test_text_art_stays_text(tmp_path):
    art = "\ufeff\r\n   \x1b[31m^__^\x1b[0m\x1b]52;c;eA==\x07  \r\n   [bold]'''\\\r\n\t|\r\n\r\n"
    assert imported(tmp_path, "cow.txt", art.encode()).text == {"idle": [["^__^", "[bold]'''\\", "     |"]]}


def test_what_is_no_pet_is_refused(tmp_path):
    thin = Image.new("RGBA", (500, 500))
    for at in range(500):
        thin.putpixel((at, at), (0, 0, 0, 255))
    for name, content, said in [
        ("cut.png", encoded(figure("red"))[:300], "not a readable image"),
        ("text.png", b"hello", "not a readable image"),
        ("blank.png", encoded(Image.new("RGB", (30, 30), "white")), "is blank"),
        ("thin.png", encoded(thin), "too faint or thin"),
        ("vast.png", encoded(Image.new("1", (9000, 9000))), "more than 80 million pixels"),
        ("heavy.png", bytes(21 << 20), "larger than the limit"),
        ("a.heic", b"\0\0\0 ftypheic", "Save it as PNG"),
        ("empty.txt", b" \n", "is empty"),
        ("long.txt", b"x\n" * 13, "at most 40 by 12"),
        ("off.txt", b"x", "cannot be named"),
    ]:
        with pytest.raises(UserError, match=said):
            imported(tmp_path, name, content)
    with pytest.raises(UserError, match=r"has no idle\.png"):
        import_pet(Shelter(tmp_path), tmp_path, "x")
    assert not (tmp_path / "data").exists()


def test_the_command_line(product):
    assert "mendcode tier pets on" in product.cli("pet", status=1).stderr
    product.configure(pet="Dot")  # its own switch, in any tier
    (package := product.data / "packages" / "zoo" / "Pets").mkdir(parents=True)
    (package / "owl.toml").write_text('about = "Wise\\u001b[2J"\ntext.idle = "(o,o)"')
    (package / "broken.toml").write_text("text = 1")
    product.write("art/dot.png", encoded(sprite()))
    path = Path(product.json("pet", "import", "art/dot.png", "../Dot")["path"])
    assert path == product.data / "pets" / "dot.toml"
    before = path.read_bytes()
    assert "already" in product.cli("pet", "import", "art/dot.png", status=1).stderr and path.read_bytes() == before
    pets = {each["name"]: each for each in product.json("pet", "list")}
    assert (pets["owl"]["origin"], pets["owl"]["about"]) == ("package zoo", "Wise")
    assert "broken.toml is not a usable pet" in pets["broken"]["problem"]
    assert [name for name in pets if pets[name]["isShown"]] == ["dot"]
    assert "not one of your own" in product.cli("pet", "remove", "cat", status=1).stderr
    assert product.json("pet", "remove", "DOT")["removed"] == [str(path)]
    assert not path.exists() and "pet" not in product.saved()
