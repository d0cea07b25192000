"""Stores a small synthetic example of each format as this release writes it: python -m tests.stored.record NAME

Run it and studies.py when a format's version rises, and keep the earlier files: they stand for what users have.
"""

import sys
import tempfile
import zipfile
from pathlib import Path

import htkwrap
from htkwrap.frontends.aam.cache import SpeakerCache
from htkwrap.frontends.aam.model_files import AAM_FILE
from htkwrap.recipe.aam import AamSettings
from htkwrap.viewers.folder import ViewerFolder
from tests.aam import faces
from tests.stored.studies import SWEEP, record_run
from tests.viewers import experiment


def record(folder, scratch):
    record_run(SWEEP, folder / "sweep")
    htkwrap.train(SWEEP, folder / "reader.model")

    labelled = faces.write_labelled(scratch / "labelled", count=6)
    AAM_FILE.write(folder / "face.aam", SpeakerCache(AamSettings(resolution=12), scratch / "cache", labelled).aam)

    experiment.draw_corpus(scratch)
    recipe = experiment.write_recipe(scratch, scratch, {"tasks": [experiment.OPEN]})
    experiment.htkwrap("viewers", "prepare", recipe, "--out", folder / "viewers")
    for participant, answer in (("right", experiment.right), ("pat", lambda utterance, look: "PAT")):
        experiment.sit(ViewerFolder(folder / "viewers"), participant, "test", answer)
    for path in (folder / "viewers").rglob("*.json"):
        path.write_text(path.read_text().replace(str(scratch), "/corpus"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        (folder := Path(temporary, "stored")).mkdir()
        record(folder, Path(temporary))
        with zipfile.ZipFile(Path(__file__).with_name(f"{sys.argv[1]}.zip"), "x", zipfile.ZIP_DEFLATED) as archive:
            for path in sorted(folder.rglob("*")):
                archive.write(path, path.relative_to(folder))
