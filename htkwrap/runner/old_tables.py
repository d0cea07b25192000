"""Finding a truncated table in a run folder of format 1. That format kept no hashes, so the tables are compared."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from htkwrap.formats.outputs import is_inside
from htkwrap.formats.tables import read_own_table

_POOLED = "(pooled)"  # the speaker of models that all speakers share


def find_cut_table(folder: Path, names: Sequence[str]) -> str | None:
    """The first of a finished run's tables that ends inside a row, or lacks rows that another table refers to."""
    names = [name for name in names if is_inside(name) and name != "folds.csv" and (folder / name).is_file()]
    if cut := next((name for name in names if not (folder / name).read_bytes().endswith(b"\n")), None):
        return cut
    return next((name for name, whole in _checks(folder, names) if name in names and not whole), None)


def _checks(folder: Path, names: Sequence[str]) -> Iterator[tuple[str, bool]]:
    """Each table's name, and whether it has the rows expected."""

    def count(name: str, *columns: str) -> Counter[tuple[str, ...]]:
        rows = read_own_table(folder / name) if name in names else ()
        return Counter(tuple(row.get(column) or "" for column in columns) for row in rows)

    job, fold = ("speaker", "units", "size", "fold"), ("speaker", "features", "fold")
    jobs, clips = count("results.csv", *job).keys(), count("transcripts.csv", "speaker", "utterance").keys()
    for name in "training.csv", "tuning.csv":
        yield name, count(name, *job).keys() >= jobs
    for name in "models.csv", "search.csv":
        found = count(name, *fold)
        yield name, all(key in found or (_POOLED, *key[1:]) in found for key in count("results.csv", *fold))
    yield "search.csv", len(set(count("search.csv", *fold).values())) <= 1
    for name in "utterances.csv", "trials.csv":
        yield "transcripts.csv", clips >= count(name, "speaker", "utterance").keys()
    lexicon = count("lexicon.csv", "speaker", "word", "phonemes")
    said = {
        (speaker, word) for speaker, words in count("transcripts.csv", "speaker", "words") for word in words.split()
    }
    yield "lexicon.csv", {row[:2] for row in lexicon} >= said
    phonemes = Counter(speaker for speaker, _ in {(row[0], each) for row in lexicon for each in row[2].split()})
    maps, named = count("maps.csv", "speaker", "size", "fold"), count("named-maps.csv", "speaker", "map")
    for name, counts in ("maps.csv", maps), ("named-maps.csv", named):
        yield name, all(rows >= phonemes[speaker] for (speaker, *_), rows in counts.items())
    clustered = [(speaker, size, fold) for speaker, units, size, fold in jobs if units == "clustered"]
    yield "maps.csv", all(key in maps or (*key[:2], "") in maps for key in clustered)
    for name in (name for name in names if name.startswith("confusions/")):
        rows = list(read_own_table(folder / name))
        yield name, bool(rows) and len(rows) == len(rows[0]) - 1
