"""Scoring transcripts and clustering confusions, from files or from values."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from htkwrap.api.arguments import Labels, as_labels
from htkwrap.api.collecting import rarely_collecting

if TYPE_CHECKING:
    from htkwrap.evaluation.pairing import Transcripts
    from htkwrap.evaluation.score_files import Score
    from htkwrap.visemes.cluster_files import Clustering


def cluster(
    files: Any,
    out: str | Path | None = None,
    *,
    labels: Sequence[str] | None = None,
    seed: int = 1,
    speaker: str = "all",
    vowels: Labels = (),
    consonants: Labels = (),
    ignore: Labels = (),
    force: bool = False,
) -> "Clustering":
    """Every viseme map of a confusion matrix, or of the sum of a list of them.

    A matrix is a file (CSV, or the output of ``HResults -p``), a data frame, a ``Score``'s confusions, or an array
    whose true phonemes (rows) and recognised ones (columns) are ``labels``.
    """
    from htkwrap.formats.outputs import output_file
    from htkwrap.formats.text import files_read
    from htkwrap.visemes.cluster_files import cluster_matrices
    from htkwrap.visemes.confusions import sum_confusions

    with files_read() as inputs:
        summed = sum_confusions(files, labels, as_labels(ignore), {*as_labels(vowels), *as_labels(consonants)})
    found = cluster_matrices(summed, seed, as_labels(vowels), as_labels(consonants))
    if out:
        with output_file(out, "maps", force, inputs) as partial:
            found.write(partial, speaker)
    return found


@rarely_collecting()
def score(
    reference: "Transcripts",
    hypothesis: "Transcripts",
    *,
    ignore: Labels = (),
    strict: bool = False,
    ignore_case: bool = False,
    characters: bool = False,
    ids: bool | None = None,
    confusions: str | Path | None = None,
    force: bool = False,
) -> "Score":
    """Count errors as HResults does. Each side is a file, a corpus, or sentences in a list or by name.

    Words match as in a corpus, whatever their case and punctuation, and silences are dropped. With ``strict`` they
    match only as typed, or with ``ignore_case`` too in any case. ``characters`` scores characters in place of words.
    ``ids`` says whether a file's lines start with an id. ``confusions`` is a CSV file to write.
    """
    from htkwrap.evaluation.score_files import score_transcripts
    from htkwrap.formats.outputs import output_file
    from htkwrap.formats.text import files_read

    with files_read() as inputs:
        found = score_transcripts(
            reference, hypothesis, as_labels(ignore), ignore_case, strict=strict, characters=characters, ids=ids
        )
    if confusions:
        with output_file(confusions, "confusions", force, inputs) as partial:
            found.confusions().write(partial)
    return found
