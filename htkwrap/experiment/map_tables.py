"""The run folder's tables of the maps that ``likelihood`` and ``search`` found, and of the maps for use elsewhere."""

from collections.abc import Iterable, Sequence

from htkwrap.experiment.experiment import Experiment
from htkwrap.experiment.run_tables import FINAL_MAPS, FOUND_MAPS, LIKELIHOOD_MERGES


def of_found_maps(experiment: Experiment) -> dict[str, tuple[Sequence[str], Iterable[Sequence[object]]]]:
    """The columns and rows of each table that has any."""
    found, final = (
        [(*key, *row) for key, visemes in maps.items() for row in visemes.rows()]
        for maps in (experiment.found_maps, experiment.final_maps)
    )
    merges = [
        (*place, merge.size, " ".join(merge.left), " ".join(merge.right), round(merge.q, 1))
        for place, tree in experiment.likelihood_trees.items()
        for merge in tree.merges
    ]
    tables: dict[str, tuple[Sequence[str], Sequence[Sequence[object]]]] = {
        FOUND_MAPS: (("speaker", "units", "size", "fold", "class", "phoneme"), found),
        LIKELIHOOD_MERGES: (("speaker", "fold", "size", "left", "right", "cost"), merges),
        FINAL_MAPS: (("units", "size", "class", "phoneme"), final),
    }
    return {name: table for name, table in tables.items() if table[1]}
