"""The main path in Firefox, driven over its own Marionette protocol, which needs no further program."""

import json
import os
import shutil
import socket
import subprocess
import time

import pytest

from htkwrap.viewers.results import read_results
from tests.viewers.experiment import CVC, GREY, OPEN, clip_with, htkwrap, right, serving

ENTER = "\ue007"
LABELS = {"iy": "ee as in see", "ae": "e as in pap"}


def eventually(find, what):
    deadline = time.monotonic() + 60
    while not (found := find()):
        assert time.monotonic() < deadline, what
        time.sleep(0.05)
    return found


class Firefox:
    """Each message is its length in bytes, a colon, and JSON."""

    def __init__(self, stream):
        self.stream = stream
        self.receive()
        self.call("NewSession")

    def receive(self):
        length = b""
        while (byte := self.stream.read(1)).isdigit():
            length += byte
        return json.loads(self.stream.read(int(length)))

    def call(self, command, **values):
        message = json.dumps([0, 1, f"WebDriver:{command}", values]).encode()
        self.stream.write(b"%d:%s" % (len(message), message))
        self.stream.flush()
        _, _, error, result = self.receive()
        assert error is None, error
        return result

    def evaluate(self, expression):
        return self.call("ExecuteScript", script=f"return {expression}", args=[])["value"]

    def wait_for(self, selector, text=""):
        shown = f"(each) => each.checkVisibility() && each.innerText.includes({json.dumps(text)})"
        eventually(lambda: self.evaluate(f"[...document.querySelectorAll('{selector}')].some({shown})"), selector)

    def type(self, text):
        keys = [{"type": kind, "value": key} for key in text for kind in ("keyDown", "keyUp")]
        self.call("PerformActions", actions=[{"type": "key", "id": "keyboard", "actions": keys}])


@pytest.fixture
def firefox(tmp_path_factory):
    program = shutil.which(os.environ.get("FIREFOX", "firefox-esr"))
    if program is None:
        pytest.skip("needs firefox-esr on PATH, or another Firefox in FIREFOX")
    profile = tmp_path_factory.mktemp("firefox")
    (profile / "user.js").write_text('user_pref("marionette.port", 0); user_pref("network.dns.disabled", true);')
    command, port = [program, "--headless", "--marionette", "--profile", profile], profile / "MarionetteActivePort"
    with subprocess.Popen(command, env=os.environ | {"HOME": str(profile)}) as process:
        try:
            address = "127.0.0.1", int(eventually(lambda: port.exists() and port.read_text(), "Firefox's start"))
            with socket.create_connection(address, 60) as connection, connection.makefile("rwb") as stream:
                yield Firefox(stream)
        finally:
            process.terminate()


def test_both_tests_the_training_and_the_playlist(prepare, firefox):
    folder = prepare({"tasks": [OPEN, {**CVC, "labels": LABELS}], "training": {"sessions": 1}})

    def take(title, clips):
        firefox.wait_for("#title", title)
        firefox.type(ENTER)
        for position in range(1, clips + 1):
            firefox.wait_for("#where", f"clip {position} of")
            firefox.wait_for("#respond:enabled")
            answer = right(clip_with(firefox.evaluate(f"({GREY})()")))
            firefox.type(LABELS.get(answer, answer) + ENTER)

    with serving(folder) as server:
        firefox.call("Navigate", url=server.url)
        firefox.type("p1" + ENTER)
        take("First test, part 1", 2)
        take("First test, part 2", 2)
        take("Training", 1)
        firefox.wait_for("#next:enabled")
        firefox.type(ENTER)
        firefox.wait_for("#title", "Second test")
        firefox.call("Refresh")
        take("Second test, part 1", 2)
        take("Second test, part 2", 2)
        firefox.wait_for("#done")
    results = read_results(folder)
    assert len(results.answers) == 9 and all(row.hits == row.n for row in results.rows)
    assert set(results.plays.values()) == {(1, 0)} and results.scripted == {"P1"}

    htkwrap("viewers", "group", "--out", folder.run_folder, "--phase=post", "--pause=0")
    firefox.call("Navigate", url=(folder.root / "groups" / "post-1" / "playlist.html").as_uri() + "#4")
    firefox.type(" ")
    firefox.wait_for("#message", "That was the last clip")
