"""What every study's page says of unseen speakers, and of the models' adaptation to them."""

from dataclasses import replace
from typing import Any

import pandas as pd

from htkwrap.evaluation.bootstrap import FEWEST_FOR_A_TEST
from htkwrap.experiment.run_tables import JOB, RunTables
from htkwrap.recipe.studies import MAP_OF, SEGMENT_STUDIES, SWEEP
from htkwrap.report.page import Page, Section, counted
from htkwrap.report.scores import PHONEMES, SERIES
from htkwrap.report.tables import Column, Table, percent

_ADAPTATION = {
    "none": "nothing of theirs was used but the clip being read",
    "unsupervised": "their other test clips were used, never their transcripts",
}
_COUNTS, _ALL = ["n", "hits", "insertions"], "all speakers"
_Row = tuple[Any, ...]
"""A speaker and units, their correctness and accuracy with adaptation, and then without."""


def with_speakers(page: Page, run: RunTables) -> Page:
    """A study's page, with what it must say if the speakers were unseen or the models were adapted."""
    if not (finding := about_speakers(run)):
        return page
    sections = list(page.sections)
    if rows := _adaptation_rows(run):
        titles = "Correctness", "Accuracy", "Unadapted correctness", "Unadapted accuracy"
        columns = [Column("Speaker"), Column("Units"), *(Column(title, percent) for title in titles)]
        caption = "Scores with adaptation to the speaker, and with none (model.adapt: none)."
        sections.insert(1, Section("Adaptation", [Table("adaptation", caption, columns, rows)]))
    return replace(page, finding=page.finding + finding, details=[*page.details, *_intervals(run)], sections=sections)


def about_speakers(run: RunTables) -> str:
    """Sentences to follow a finding, each after a space."""
    text, adapt = "", run.recipe.get("model", {}).get("adapt", "none")
    if run.unseen_speakers:
        text = f" The speakers were unseen in training, and {_ADAPTATION[adapt]} (model.adapt: {adapt})."
        if run.manifest.get("clips") == "video":
            text += " Each face was tracked by an appearance model of its own labelled frames, as for any new speaker."
    if rows := _adaptation_rows(run):
        adapted, unadapted = (f"{percent(a)}% (accuracy {percent(b)}%)" for a, b in (rows[0][2:4], rows[0][4:]))
        text += f" The score for {rows[0][1]} is {adapted} with adaptation and {unadapted} without."
    return text


def _intervals(run: RunTables) -> list[str]:
    if not run.unseen_speakers or not (count := run.table("results.csv", "speaker")["speaker"].nunique()):
        return []
    if count == 1:
        return ["Only one speaker was tested, so intervals are over utterances and say nothing of other speakers."]
    text = f"Intervals and tests are over the {counted(count, 'speaker')}, so they speak of a new speaker."
    if count < FEWEST_FOR_A_TEST and run.manifest["study"] == SWEEP:
        text += f" With fewer than {FEWEST_FOR_A_TEST} speakers, no difference can be significant."
    return [text]


def _adaptation_rows(run: RunTables) -> list[_Row]:
    """The rows for all speakers together come first, starting with the units that the finding is about."""
    on_segments = run.manifest["study"] in SEGMENT_STUDIES
    keys = [*JOB, *["features", "level"] * on_segments]
    adapted, unadapted = (run.table(name, *keys, *_COUNTS) for name in ("results.csv", "unadapted.csv"))
    if unadapted.empty:
        return []
    both = adapted.merge(unadapted, on=keys, suffixes=("", "_unadapted"))
    if on_segments:
        names = both["level"] + "s from " + both["features"] + " features"
        later = 2 * (both["features"] != "full") + ~both["level"].isin(("word", "phone"))
        later += (both["level"] == "word") & (both["level"] == "phone").any()
    else:
        sized = both["units"].isin(SERIES) | both["units"].str.startswith(MAP_OF)
        names = both["units"].mask(sized, both["units"] + ", " + both["size"].astype(str) + " classes")
        later = both["units"] != PHONEMES
    both = both.assign(name=names, later=later).sort_values("later", kind="stable")
    sums = both.groupby(["name", "speaker"], sort=False)[[*_COUNTS, *(f"{each}_unadapted" for each in _COUNTS)]].sum()
    own = _rates(sums)
    # The studies on segments pool their speakers' clips, and the others weigh each speaker alike.
    overall = _rates(sums.groupby("name", sort=False).sum()) if on_segments else own.groupby("name", sort=False).mean()
    rows = [(_ALL, *row) for row in overall.itertuples()]
    return rows + [(speaker, name, *rates) for (name, speaker), *rates in own.itertuples()]


def _rates(sums: pd.DataFrame) -> pd.DataFrame:
    rates: dict[str, pd.Series] = {}
    for ending in "", "_unadapted":
        n, hits, insertions = (sums[count + ending] for count in _COUNTS)
        rates |= {f"correctness{ending}": hits / n, f"accuracy{ending}": (hits - insertions) / n}
    return pd.DataFrame(rates)
