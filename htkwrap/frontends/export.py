"""A corpus's features as HTK files, with a table that lists them."""

from pathlib import Path

from htkwrap.corpus.records import Corpus
from htkwrap.formats.features import write_htk
from htkwrap.formats.outputs import Outputs
from htkwrap.formats.tables import read_own_table, write_table
from htkwrap.formats.text import file_name
from htkwrap.frontends.loading import has_sound

FEATURE_TABLE, SPARE_TABLE = "features.csv", "features-new.csv"


def export_features(corpus: Corpus, outputs: Outputs) -> Path:
    """Write the features and their table, and return the table's path. Other speakers' files and rows stay.

    Where the user has changed the table, as by typing in transcripts, it stays too, and ours goes beside it.
    The table names the sound of whole clips, so that a recipe which reads it can still use that.
    """
    table = outputs.folder / FEATURE_TABLE
    edited = not outputs.may_replace(table)
    table = table.with_name(SPARE_TABLE) if edited else table
    audible = has_sound(corpus)
    speakers = {speaker.name for speaker in corpus.speakers}
    rows = [
        {
            "speaker": u.speaker,
            "utterance": u.name,
            "features": f"features/{file_name(u.speaker)}/{file_name(u.name)}.htk",
        }
        | ({"audio": str(u.audio)} if audible and u.audio and not u.span_seconds else {})
        | {"text": " ".join(u.words), **u.columns}
        for u in corpus.utterances
    ]
    paths = [outputs.folder / row["features"] for row in rows]
    outputs.check(table, *paths)
    for utterance, path in zip(corpus.utterances, paths, strict=True):
        with outputs.writing(path) as partial:
            write_htk(partial, utterance.features.frames, utterance.features.frame_rate)
    earlier = list(read_own_table(table)) if outputs.is_ours(table) else []
    if not edited:  # a clip that has become unusable, or left the corpus, must not keep features of other settings
        for path in {outputs.folder / row["features"] for row in earlier if row["speaker"] in speakers} - set(paths):
            outputs.remove(path)
    rows = sorted([*rows, *(row for row in earlier if row["speaker"] not in speakers)], key=lambda row: row["speaker"])
    columns = list(dict.fromkeys(column for row in rows for column in row))
    with outputs.writing(table) as partial:
        write_table(partial, columns, ([row.get(column, "") for column in columns] for row in rows))
    return table
