"""A small drawn corpus, in which each clip's grey level tells which it is, and scripted ways to sit its tests."""

import json
from http.client import HTTPConnection

import numpy as np
import yaml

from htkwrap.formats.video import SOUND_RATE, read_frames, write_video
from htkwrap.viewers.server import ViewerServer
from htkwrap.viewers.sitting import Sitting
from tests.safety import commands

# utterance: text, kind, role
CLIPS = {
    "bat1": ("BAT", "word", "test"),
    "sea1": ("SEA", "word", "test"),
    "bed1": ("BED", "word", "train"),
    "apa1": ("APA", "vcv", "test"),
    "ata1": ("ATA", "vcv", "test"),
    "aba1": ("ABA", "vcv", "train"),
    "peep1": ("PEEP", "cvc", "test"),
    "pap1": ("PAP", "cvc", "test"),
    **{f"{letter.lower()}{take}": (letter, "letter", "") for letter in "ACD" for take in (1, 2)},
}
DICTIONARY = """BAT b ae t\nPAT p ae t\nSEA s iy\nSEE s iy\nBED b eh d\nAPA aa p aa\nATA aa t aa\nABA aa b aa
PEEP p iy p\nPAP p ae p\nA ey\nC s iy\nD d iy\n"""
OPEN, VCV, CVC = (
    {"task": task, "where": {"kind": kind}, "test": {"role": "test"}}
    for task, kind in (("open", "word"), ("vcv", "vcv"), ("cvc", "cvc"))
)
TRAINED = {"tasks": [OPEN, VCV], "training": {"sessions": 1}}
LETTERS = {"tasks": [{"task": "closed", "where": {"kind": "letter"}, "each": 1}], "repetitions": 2}
GREY = """() => {
    const pen = new OffscreenCanvas(1, 1).getContext("2d");
    pen.drawImage(document.querySelector("video"), 0, 0, 1, 1);
    return pen.getImageData(0, 0, 1, 1).data[0];
}"""


def draw_corpus(folder):
    tone = np.sin(np.arange(SOUND_RATE // 10, dtype=np.float32) / 10)
    for index, name in enumerate(CLIPS):
        write_video(folder / f"{name}.mp4", [np.full((48, 64), 30 + 15 * index, np.uint8)] * 4, 50, tone)
    rows = [f"ann,{name},{name}.mp4,{','.join(cells)}\n" for name, cells in CLIPS.items()]
    (folder / "clips.csv").write_text("speaker,utterance,video,text,kind,role\n" + "".join(rows))
    (folder / "dictionary.txt").write_text(DICTIONARY)


def clip_with(grey):
    return list(CLIPS)[round((grey - 30) / 15)]


def clip_in(video):
    return clip_with(next(read_frames(video)).rgb().mean())


def write_recipe(folder, corpus, viewers, /, landmarks=False, **sections):
    recipe = {
        "study": "segmented-phones",
        "corpus": {"table": str(corpus / "clips.csv"), "dictionary": str(corpus / "dictionary.txt")},
        "scoring": {"map": "lee", "groups": [["C", "D"]]},
        "viewers": viewers,
    }
    if landmarks:
        recipe["corpus"]["landmarks"] = str(corpus)
    (folder / "recipe.yaml").write_text(yaml.safe_dump(recipe | sections))
    return folder / "recipe.yaml"


def htkwrap(*arguments, fails=False):
    return (commands.fails if fails else commands.succeeds)(*arguments)


def sit(folder, participant, phase, answer, *, trials=None, scripted=True):
    """Answer a phase without a browser. ``answer`` takes the utterance shown and its features, shape or full."""
    sitting = Sitting(folder, phase)
    for number, trial in enumerate(sitting.plan.order(participant, phase)[:trials], start=1):
        at, text = (participant, (phase, number)), answer(sitting.plan.clips[trial.clip].utterance, trial.features)
        assert watch(sitting, *at, 0) and sitting.answer(*at, text, 1, scripted)
        if phase == "training":
            assert watch(sitting, *at, 1) and watch(sitting, *at, 2) and sitting.finish_step(*at, 3)


def watch(sitting, participant, place, step):
    return sitting.start_step(participant, place, step) and sitting.finish_step(participant, place, step)


def right(utterance, features=None):
    text, kind, _ = CLIPS[utterance]
    return {"vcv": text[1:2].lower(), "cvc": {"PEEP": "iy"}.get(text, "ae")}.get(kind, text)


def serving(folder, port=0, **options):
    return ViewerServer(Sitting(folder, **options), port=port)


def begin(page, title):
    page.get_by_role("heading", name=title).wait_for()
    page.keyboard.press("Enter")


def request(server, path, values=None, **headers):
    """Status, headers and body. With ``values`` it is a POST, and a JSON reply is decoded."""
    connection = HTTPConnection(*server.address)
    body = None if values is None else json.dumps(values)
    headers = {"Content-Type": "application/json"} | {name.replace("_", "-"): text for name, text in headers.items()}
    connection.request("POST" if body else "GET", path, body, headers)
    with connection.getresponse() as response:
        data = response.read()
        return response.status, response.headers, json.loads(data) if data[:1] == b"{" else data
