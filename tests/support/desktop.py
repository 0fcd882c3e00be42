"""An X server of the test's own, with real programs on it. xdotool plays the user, and looks on."""

import base64
import io
import os
import re
import subprocess

from PIL import Image

from support.exchange import call
from support.product import eventually

PROGRAMS = ("Xvfb", "openbox", "setxkbmap", "wish", "xdotool", "xterm")
# It logs what it gets. A right click opens a menu that reaches beyond the window, and F2 a dialog.
_PAD = r"""
lassign $argv log title geometry colour
set out [open $log a]
fconfigure $out -encoding utf-8 -buffering line
proc note {args} { puts $::out [join $args] }
wm title . $title
wm geometry . $geometry
. configure -background $colour
place [frame .spot -background #ff0000] -x 200 -y 100 -width 6 -height 6
bind .spot <ButtonPress> { note spot }
bind . <ButtonPress> { note down %b %X %Y }
bind . <Double-ButtonPress-1> { note double %X %Y }
bind . <ButtonRelease> { note up %b %X %Y }
bind . <KeyPress> { note key %K [expr {%s & 13}] }
menu .menu -tearoff 0 -background #0000ff -activebackground #0000ff
.menu add command -label "A long entry that is wider than the room" -command { note chosen }
bind . <ButtonRelease-3> { tk_popup .menu [expr {%X + 5}] [expr {%Y + 5}] }
bind . <F2> {
    wm transient [toplevel .ask -class Ask] .
    bind .ask <KeyPress> { note dialog %%K }
    tkwait visibility .ask
    focus -force .ask
}
bind . <F3> exit
bind . <F4> { grab -global . ; note grabbed }
tkwait visibility .
note ready
"""


class Desktop:
    def __init__(self, folder, size="1000x700", is_managed=True, options=()):
        self.folder, self._processes = folder, []
        folder.mkdir()
        self.environment = {"PATH": os.environ["PATH"], "HOME": str(folder), "LANG": "C.UTF-8"}
        reader, writer = os.pipe()
        options = [*options, "-displayfd", writer, "-screen", "0", f"{size}x24", "-nolisten", "tcp", "-noreset", "-wr"]
        self.server = self.start("Xvfb", *options, pass_fds=[writer])
        os.close(writer)
        with open(reader) as announced:
            self.display = self.environment["DISPLAY"] = f":{int(announced.readline())}"
        if is_managed:
            self.start("openbox", "--startup", f"touch {folder}/managed")
            eventually((folder / "managed").exists)

    def start(self, *argv, **options):
        quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self._processes.append(subprocess.Popen([*map(str, argv)], env=self.environment, **quiet, **options))
        return self._processes[-1]

    def run(self, *argv):
        done = subprocess.run([*map(str, argv)], env=self.environment, capture_output=True, text=True, timeout=30)
        return done.stdout.strip()

    def user(self, *words):
        return self.run("xdotool", *words)

    def window(self, title):
        return eventually(lambda: self.user("search", "--onlyvisible", "--name", f"^{title}$"))

    def focus(self, title):
        self.user("windowactivate", self.window(title))
        eventually(lambda: self.focused() == title)

    def focused(self):
        return self.user("getwindowfocus", "getwindowname")

    def pad(self, name="pad", geometry="400x300+100+100", colour="#00ff00", title=None):
        """Returns a function that gives what it has got so far."""
        (script := self.folder / "pad.tcl").write_text(_PAD)
        (log := self.folder / f"{name}{len(self._processes)}.log").touch()
        self.start("wish", script, "-name", name, "--", log, title or name, geometry, colour)
        eventually(log.read_text)
        return lambda: log.read_text().splitlines()[1:]

    def terminal(self, name, *command, geometry="60x20+50+50"):
        """Without a command, it saves what is typed. Returns a function that gives that."""
        log = self.folder / f"{name}.log"
        command = command or ("sh", "-c", 'stty -icanon; exec cat >"$0"', log)
        log.touch() if command[-1] != log else None
        self.start("xterm", "-class", name, "-T", name, "-geometry", geometry, "-e", *command)
        self.window(name)
        eventually(log.exists)
        return lambda: log.read_text(errors="replace")

    def close(self):
        for process in reversed(self._processes):
            process.terminate()  # so that the server removes its socket
            process.wait(30)


def look(window=None):
    return call("computer", window=window)


def act(window, *steps):
    return call("computer", window=window, steps=list(steps))


def click(x, y, **more):
    return {"action": "click", "x": x, "y": y, **more}


def typed(text):
    return {"action": "type", "text": text}


def key(name, **more):
    return {"action": "key", "key": name, **more}


def last_picture(request):
    """As the model got it."""
    encoded = re.findall(r'data:image/\w+;base64,([^"]+)', request.text)[-1]
    return Image.open(io.BytesIO(base64.b64decode(encoded))).convert("RGB")


def box_of(picture, colour):
    """Round the pixels that have about this colour. None if there are none."""
    bands = (
        band.point(lambda value, at=at: 255 * (abs(value - at) < 70))
        for band, at in zip(picture.split(), colour, strict=True)
    )
    return Image.merge("RGB", list(bands)).convert("L").point(lambda value: 255 * (value == 255)).getbbox()


def middle_of(picture, colour):
    left, top, right, bottom = box_of(picture, colour)
    return (left + right) // 2, (top + bottom) // 2
