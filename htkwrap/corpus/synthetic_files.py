"""A synthetic corpus as files, with a recipe that runs it."""

from pathlib import Path

from htkwrap.corpus.synthetic import PLANTED_VISEMES, synthesise
from htkwrap.errors import HtkwrapError
from htkwrap.formats.dictionary import write_dictionary
from htkwrap.formats.features import write_htk
from htkwrap.formats.mlf import write_mlf
from htkwrap.formats.tables import write_table
from htkwrap.recipe.corpus import SyntheticSettings

MARKER = "SYNTHETIC"
"""A file of this name beside the features makes every result from them say that it is synthetic."""

_RECIPE = """\
# A synthetic corpus. planted-visemes.csv holds the classes that clustering should find.
study: viseme-sweep
corpus:
  features: "{{speaker}}/{{utterance}}.htk"
  transcripts: "{{speaker}}/words.mlf"
  # labels: "{{speaker}}/phones.mlf"    # timed phones, for study: segmented-phones
  dictionary: dictionary.txt
  shape_columns: {shape_columns}
folds: {{count: 10, test: {test}}}
"""


def write_synthetic(folder: Path, settings: SyntheticSettings) -> Path:
    """Write the corpus into a new or empty folder, and return its recipe's path."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise HtkwrapError(f"{folder}: already exists and is not an empty folder. Name a new one.")
    corpus = synthesise(settings)
    note = f"These features are synthetic, from no real speaker. They were made by htkwrap synth with {settings}.\n"
    for speaker in corpus.speakers:
        own = folder / speaker.name
        own.mkdir(parents=True)
        (own / MARKER).write_text(note, encoding="utf-8")
        for utterance in speaker.utterances:
            write_htk(own / f"{utterance.name}.htk", utterance.features.frames, utterance.features.frame_rate)
        write_mlf(own / "words.mlf", ((f"{speaker.name}/{u.name}", u.words) for u in speaker.utterances))
        write_mlf(own / "phones.mlf", ((f"{speaker.name}/{u.name}", u.phone_marks) for u in speaker.utterances))
    write_dictionary(folder / "dictionary.txt", corpus.dictionary)
    planted = ((f"V{number:02}", phoneme) for number, viseme in enumerate(PLANTED_VISEMES, 1) for phoneme in viseme)
    write_table(folder / "planted-visemes.csv", ["class", "phoneme"], planted)
    recipe = folder / "recipe.yaml"
    shape_columns = corpus.utterances[0].features.shape_columns
    recipe.write_text(
        _RECIPE.format(shape_columns=shape_columns, test=max(1, settings.sentences // 10)), encoding="utf-8"
    )
    return recipe
