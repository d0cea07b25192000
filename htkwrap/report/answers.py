"""A sweep's answers about its maps: how few classes will do, which classes last, and which map to use elsewhere."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from htkwrap.errors import HtkwrapError
from htkwrap.experiment.run_tables import FINAL_MAPS, RunTables
from htkwrap.recipe.recogniser import MapSettings
from htkwrap.report.analysis import Analysis, Curve, Point, compare
from htkwrap.report.map_files import SpeakerMaps, map_from_rows
from htkwrap.report.scores import METHOD_OF, WORD_MEASURES
from htkwrap.visemes.agreement import MapSet
from htkwrap.visemes.map_files import PUBLISHED, published_map
from htkwrap.visemes.maps import VisemeMap


@dataclass(frozen=True)
class Answers:
    """What a sweep says of its maps.

    margin: how many points below phonemes a map may score.
    fewest: by method, the fewest classes that are shown to stay within the margin, or None.
    method, size: those of the map that the report puts forward.
    together, wandering, agreement: what the folds' maps of that method and size are like.
    final_map: the map of that method and size that was found from all the run's utterances.
    """

    margin: float
    fewest: dict[str, int | None]
    method: str
    size: int
    together: list[tuple[str, ...]]
    wandering: list[str]
    agreement: dict[str, float]
    final_map: VisemeMap | None


class Questions:
    """Works out the answers. The sweep's mean curve must have a best size."""

    def __init__(self, run: RunTables, analysis: Analysis, maps: Mapping[str, SpeakerMaps]) -> None:
        self.analysis, self._run, self._maps = analysis, run, maps
        self.margin = run.recipe["maps"].get("margin", MapSettings().margin)
        self.curves = [each for each in dict.fromkeys([analysis.overall, *analysis.judged]) if each.best]
        self._sets: dict[Point, MapSet] = {}

    def answers(self) -> Answers:
        overall, point = self.analysis.overall, self.choice
        fewest = {METHOD_OF[units]: found.size if found else None for units, found in self.fewest(overall).items()}
        lasting = self.map_set(point).together, self.map_set(point).wandering, self.agreement(point)
        return Answers(self.margin, fewest, METHOD_OF[point.units], point.size, *lasting, self.final_map)

    def fewest(self, curve: Curve) -> dict[str, Point | None]:
        """For each method's units, the smallest map that is shown to be no worse than phonemes."""
        return {
            units: next((point for point in sizes.values() if point in self.no_worse), None)
            for units, sizes in curve.series.items()
        }

    @cached_property
    def no_worse(self) -> set[Point]:
        """The maps that, given the margin as a head start, beat phonemes significantly in both measures."""
        gains = {
            (point, measure): [
                replace(gain, counts=gain.counts + self.margin / 100 * gain.totals)
                for gain in point.gains_over(curve.phonemes, measure)
            ]
            for curve in self.curves
            if curve.phonemes
            for point in curve.candidates
            for measure in WORD_MEASURES
        }
        passed = [
            {point for point, test in compare(own, self.analysis.resampler).items() if test.sign > 0}
            for own in ({point: gains[point, of] for point, of in gains if of == measure} for measure in WORD_MEASURES)
        ]
        return set.intersection(*passed)

    @cached_property
    def close(self) -> list[Point]:
        """The maps whose scores are within the margin, though that may be luck."""
        overall = self.analysis.overall
        tests = ((point, self.analysis.comparisons.get((point, overall.phonemes))) for point in overall.candidates)
        return [
            point
            for point, test in tests
            if test and test.accuracy and min(test.gain.value, test.accuracy.gain.value) >= -self.margin / 100
        ]

    @cached_property
    def choice(self) -> Point:
        """The smallest map that is no worse than phonemes; or else the smallest that is close; or else the best."""
        overall = self.analysis.overall
        assert overall.best
        found = [point for point in overall.candidates if point in self.no_worse] or self.close or [overall.best]
        return min(found, key=lambda point: (point.size, -point.accuracy.value))

    @cached_property
    def final_map(self) -> VisemeMap | None:
        return final_map(self._run, self.choice.units, self.choice.size)

    def map_set(self, point: Point) -> MapSet:
        """A point's maps in every fold and speaker. Pooled speakers have theirs once."""
        if point not in self._sets:
            owners = dict.fromkeys(self._maps[scores.speaker] for scores in point.members)
            found = (classes for own in owners for classes in own.by_fold(point.units, point.size).values())
            self._sets[point] = MapSet(classes.values() for classes in found)
        return self._sets[point]

    def agreement(self, point: Point) -> dict[str, float]:
        """How far a point's maps agree with each published map that has the dictionary's symbols."""
        found = {name: self.map_set(point).agreement(classes) for name, classes in self.published.items()}
        return {name: index for name, index in found.items() if not np.isnan(index)}

    @cached_property
    def published(self) -> dict[str, list[list[str]]]:
        """The published maps in the dictionary's symbols, without the phonemes that they lack."""
        return dict(_published(sorted({phoneme for own in self._maps.values() for phoneme in own.phonemes})))


def questions_of(run: RunTables, analysis: Analysis, maps: Mapping[str, SpeakerMaps]) -> Questions | None:
    """None unless the phonemes and every size have run."""
    return Questions(run, analysis, maps) if analysis.overall.best and analysis.overall.phonemes else None


def final_map(run: RunTables, units: str, size: int) -> VisemeMap | None:
    """The map that a method found from all the run's utterances. None if the run has none."""
    table = run.table(FINAL_MAPS, "units", "size", "class", "phoneme")
    rows = table[(table["units"] == units) & (table["size"] == size)]
    return map_from_rows(rows) or None


def _published(phonemes: list[str]) -> Iterator[tuple[str, list[list[str]]]]:
    for name in PUBLISHED:
        with suppress(HtkwrapError):
            visemes, lacking = published_map(name).completed(phonemes)
            yield name, [list(members) for members in visemes.classes if members[0] not in lacking]
