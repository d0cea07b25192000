"""A corpus from arrays and transcripts that are in memory, and the same corpus as files."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from htkwrap.corpus.records import SHAPE_COLUMNS, Corpus, Features, Utterance
from htkwrap.corpus.sound_files import saved_sound_files
from htkwrap.corpus.spelling import find_vowels, spell_clips
from htkwrap.corpus.synthetic_files import MARKER
from htkwrap.corpus.words import dictionary_of
from htkwrap.errors import HtkwrapError
from htkwrap.formats.dictionary import read_entries, write_dictionary
from htkwrap.formats.features import MAX_MAGNITUDE, write_htk
from htkwrap.formats.mlf import write_mlf
from htkwrap.formats.outputs import Outputs
from htkwrap.formats.tables import column_name, write_table
from htkwrap.formats.text import file_name, write_text
from htkwrap.recipe.corpus import CorpusSettings

Pronunciations = Mapping[str, str | Sequence[str] | Sequence[Sequence[str]]]
"""Each word's pronunciation, as in ``"b l uw"`` or ``["b", "l", "uw"]``, or a list of several."""


def corpus_from_arrays(
    features: Sequence[ArrayLike] | Mapping[str, ArrayLike],
    transcripts: Sequence[str | Sequence[str]] | Mapping[str, str | Sequence[str]],
    dictionary: Pronunciations | None,
    settings: CorpusSettings,
    speakers: Sequence[object] | None,
    columns: Mapping[str, Sequence[object]],
) -> Corpus:
    """Without ``dictionary``, that of the settings is read, if they have one."""
    arrays = dict(features) if isinstance(features, Mapping) else None
    if arrays is None:
        arrays = {f"u{number:0{len(str(len(features)))}}": array for number, array in enumerate(features, 1)}
    if isinstance(transcripts, Mapping):
        if missing := [name for name in arrays if name not in transcripts]:
            raise HtkwrapError(f"transcripts has no entry {missing[0]!r}. Give it the keys that features has.")
        transcripts = [transcripts[name] for name in arrays]
    owners = [settings.speaker] * len(arrays) if speakers is None else list(map(str, speakers))
    cells = {column_name(column): list(map(str, values)) for column, values in columns.items()}
    for what, values in {"transcripts": transcripts, "speakers": owners, **cells}.items():
        if len(values) != len(arrays) or not arrays:
            raise HtkwrapError(f"There are {len(arrays)} arrays and {len(values)} {what}. Give one for each utterance.")
    utterances = [
        Utterance(
            owners[row],
            str(name),
            Path("arrays", owners[row], str(name)),
            tuple(words.split() if isinstance(words, str) else map(str, words)),
            columns={column: values[row] for column, values in cells.items()},
            features=Features(
                checked_array(array, f"Utterance {name}"), settings.frame_rate or 0, settings.shape_columns
            ),
        )
        for row, ((name, array), words) in enumerate(zip(arrays.items(), transcripts, strict=True))
    ]
    typed, declared = {word for each in utterances for word in each.words}, {*settings.vowels, *settings.consonants}
    if dictionary is None:
        entries = [read_entries(path, None) for path in settings.dictionary]
    else:
        entries = [[(str(word), said) for word in dictionary for said in _variants(dictionary[word])]]
    known = dictionary_of(entries, typed, declared)
    spelt, used = spell_clips(utterances, settings, known, needs_dictionary=bool(dictionary or settings.dictionary))
    spelt.sort(key=lambda utterance: (utterance.speaker, utterance.name))
    return Corpus(
        tuple(spelt),
        {word: said for word, said in known.items() if said},
        find_vowels(used, spelt, settings, needs_classes=False),
    )


def checked_array(array: ArrayLike, title: str) -> NDArray[np.float32]:
    try:
        frames = np.asarray(array)
    except ValueError:
        raise HtkwrapError(f"{title}: its rows differ in length. Give every frame the same features.") from None
    if (
        frames.ndim != 2
        or not frames.size
        or frames.dtype.kind not in "fiu"
        or not (abs(frames) <= MAX_MAGNITUDE).all()
    ):
        raise HtkwrapError(f"{title}: should hold finite numbers, with one row a frame; its shape is {frames.shape}.")
    return np.array(frames, np.float32, order="C")


def write_corpus(corpus: Corpus, outputs: Outputs, folder: Path) -> dict[str, Any]:
    """Write the corpus as a table and feature files. Returns the ``corpus`` section of a recipe that reads them.

    The table names any sound. A corpus of sound alone needs no feature files.
    """
    shapes = {utterance.features.shape_columns for utterance in corpus.utterances}
    extra = [column for utterance in corpus.utterances for column in utterance.columns]
    extra = list(dict.fromkeys(extra + [SHAPE_COLUMNS] * (len(shapes) > 1)))
    sounds = saved_sound_files(corpus.utterances, outputs, folder)
    extra, rows = extra + ["audio"] * bool(sounds), []
    for each in corpus.utterances:
        name = "" if corpus.clips == "audio" else f"{file_name(each.speaker)}/{file_name(each.name)}.htk"
        if name:
            with outputs.writing(folder / name) as partial:
                write_htk(partial, each.features.frames, each.features.frame_rate)
        cells = {**each.columns, SHAPE_COLUMNS: each.features.shape_columns or "", "audio": sounds.get(each, "")}
        rows.append([each.speaker, each.name, name, " ".join(each.words), *(cells.get(c, "") for c in extra)])
        if corpus.synthetic:
            with outputs.writing((folder / name).with_name(MARKER)) as partial:
                write_text(partial, "These features are synthetic, from no real speaker.\n")
    section: dict[str, Any] = {
        "table": folder / "utterances.csv",
        "shape_columns": shapes.pop() if len(shapes) == 1 else None,
    }
    with outputs.writing(section["table"]) as partial:
        write_table(partial, ["speaker", "utterance", "features", "text", *extra], rows)
    if corpus.dictionary:
        with outputs.writing(section.setdefault("dictionary", folder / "dictionary.txt")) as partial:
            write_dictionary(partial, corpus.dictionary)
    if all(each.phone_marks for each in corpus.utterances):
        with outputs.writing(section.setdefault("labels", folder / "phones.mlf")) as partial:
            write_mlf(partial, ((each.title, each.phone_marks) for each in corpus.utterances))
    return section


def _variants(given: str | Sequence[str] | Sequence[Sequence[str]]) -> list[tuple[str, ...]]:
    one = isinstance(given, str) or all(isinstance(item, str) and " " not in item for item in given)
    return [tuple(said.split() if isinstance(said, str) else map(str, said)) for said in ([given] if one else given)]
