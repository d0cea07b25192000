"""The run folder's tables of maps, of their merges, and of the pronunciations that they apply to."""

from collections.abc import Sequence

from htkwrap.experiment.experiment import Experiment
from htkwrap.experiment.run_tables import FINAL_MAPS, FOUND_MAPS, LIKELIHOOD_MERGES, Tables


def map_tables(experiment: Experiment) -> Tables:
    lexicon = (
        (speaker, word, " ".join(said))
        for speaker, examples in experiment.examples.items()
        for number, word in enumerate(examples.examples.vocabulary.words)
        for said in examples.examples.vocabulary.say(number)
    )
    named = (
        (*place, *row, int(row[1] not in uncovered))
        for place, (visemes, uncovered) in experiment.named_maps.items()
        for row in visemes.rows()
    )
    by_fold, trees = experiment.recipe.maps.source == "training", experiment.trees.items()
    maps = (
        (speaker, size, *row, *[fold] * by_fold)
        for (speaker, fold), (tree, sizes) in trees
        for size in sizes
        for row in tree.map(size).rows()
    )
    merges = (
        (*place, m.size, " ".join(m.left), " ".join(m.right), m.q) for place, (tree, _) in trees for m in tree.merges
    )
    return {
        "lexicon.csv": (("speaker", "word", "phonemes"), lexicon),
        "named-maps.csv": (("speaker", "map", "class", "phoneme", "covered"), named),
        "maps.csv": (("speaker", "size", "class", "phoneme", *["fold"] * by_fold), maps),
        "merges.csv": (("speaker", "fold", "size", "left", "right", "q"), merges),
        **_of_found_maps(experiment),
    }


def _of_found_maps(experiment: Experiment) -> Tables:
    """Those of ``likelihood``, of ``search`` and of the maps for use elsewhere, if they have any rows."""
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
