"""What an unfinished run lacks."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby
from pathlib import PurePath
from typing import NamedTuple

from htkwrap.experiment.run_tables import RunTables
from htkwrap.formats.text import listed
from htkwrap.recipe.studies import CLUSTERED, MAP_OF, SEGMENT_STUDIES, SWEEP, map_series
from htkwrap.report.map_files import read_maps
from htkwrap.report.scores import PHONEMES, SERIES, Scores

_Units = tuple[str, int]


class Gap(NamedTuple):
    """A speaker's units for which only ``done`` of the ``folds`` have results.

    Empty ``units`` mean all of the speaker's units, and a ``size`` of 0 means any size.
    """

    speaker: str
    units: str
    size: int
    done: int
    folds: int

    def covers(self, scores: Scores) -> bool:
        """Whether these are the scores' units, whoever the speaker is."""
        return self.units in ("", scores.units) and self.size in (0, scores.size)


def find_gaps(run: RunTables) -> list[Gap]:
    """The gaps of a plain run, or of one point of a grid. A finished run has none."""
    if run.manifest["state"] == "finished":
        return []
    on_segments = run.manifest["study"] in SEGMENT_STUDIES
    ended = defaultdict[tuple[str, _Units], set[str]](set)
    for speaker, units, size, fold in run.rows(
        "results.csv", "speaker", "features" if on_segments else "units", "size", "fold"
    ):
        ended[speaker, (units, size if units in SERIES or units.startswith(MAP_OF) else 0)].add(fold)
    folds = {speaker: len(names) for speaker, names in run.folds("test").items()} or dict.fromkeys(
        (speaker for (speaker,) in run.rows("transcripts.csv", "speaker")), max(map(len, ended.values()), default=1)
    )
    seen, gaps = list(dict.fromkeys(units for _, units in ended)), []
    planned = _planned(run, folds, seen) if run.manifest["study"] == SWEEP else {}
    for speaker, count in folds.items():
        done = {units: len(ended[speaker, units]) for units in planned.get(speaker, seen)}
        if on_segments or not any(done.values()):
            done = {("", 0): min(done.values(), default=0)}
        gaps += [Gap(speaker, *units, ran, count) for units, ran in done.items() if ran < count]
    return gaps


def gap_rows(gaps: Sequence[Gap]) -> list[tuple[str, str, str]]:
    """Rows of a speaker, units and how many folds have ended. Units that have got equally far share a row."""
    alike = defaultdict[tuple[str, int, int], list[Gap]](list)
    for gap in gaps:
        alike[gap.speaker, gap.done, gap.folds].append(gap)
    return [(speaker, _named(own), f"{done} of {folds}") for (speaker, done, folds), own in alike.items()]


def in_short(gaps: Sequence[Gap]) -> str:
    """A sentence that names the speakers with gaps."""
    absent = {gap.speaker for gap in gaps if not gap.units and not gap.done}
    partial = {gap.speaker for gap in gaps} - absent
    parts = (("missing", absent), ("partial", partial))
    return f"Results are {' and '.join(f'{kind} for {listed(names)}' for kind, names in parts if names)}."


def ranges(sizes: Iterable[int], tried: Iterable[int]) -> str:
    """As in ``2–9, 12``. A range runs over the sizes that were tried."""
    runs = [list(group) for chosen, group in groupby(tried, key=set(sizes).__contains__) if chosen]
    return ", ".join(f"{run[0]}–{run[-1]}" if len(run) > 2 else ", ".join(map(str, run)) for run in runs) or "none"


def _planned(run: RunTables, speakers: Iterable[str], seen: Sequence[_Units]) -> dict[str, list[_Units]]:
    """The units that a sweep tries for each speaker. With ``sizes: all``, only their maps tell which sizes."""
    settings, maps, planned = run.recipe["maps"], read_maps(run), {}
    named = [*settings.get("published", ()), *(PurePath(file).stem for file in settings.get("files", ()))]
    for speaker in speakers:
        own = [(PHONEMES, 0)]
        for units in map_series(settings.get("methods", ["confusions"])):
            sizes = range(2, len(maps[speaker].phonemes) + 1) if settings["sizes"] == "all" else settings["sizes"]
            if units == CLUSTERED:
                sizes = sorted(maps[speaker].series.get(units, ())) or ([0] if settings["sizes"] == "all" else sizes)
            own += [(units, size) for size in sizes]
        own += [(name, 0) for name in named]
        own += [units for units in seen if units[0] not in (*SERIES, MAP_OF + speaker)]
        planned[speaker] = list(dict.fromkeys(own))
    return planned


def _named(gaps: Sequence[Gap]) -> str:
    sizes = defaultdict[str, list[int]](list)
    for gap in gaps:
        sizes[SERIES.get(gap.units, gap.units) or "All"] += [gap.size] * bool(gap.size)
    return "; ".join(
        f"{units}: {ranges(own, range(max(own) + 1))} classes" if own else units for units, own in sizes.items()
    )
