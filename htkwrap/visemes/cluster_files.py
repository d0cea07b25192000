"""From users' confusion matrices to a file of every map."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from htkwrap.formats.tables import write_table
from htkwrap.visemes.clustering import Merge, Tree
from htkwrap.visemes.confusions import Confusions
from htkwrap.visemes.maps import VisemeMap

MAP_COLUMNS = ("speaker", "size", "class", "phoneme")


@dataclass(frozen=True, eq=False)
class Clustering:
    """``maps`` has every size from the number of recognised phonemes down to two."""

    confusions: Confusions
    merges: tuple[Merge, ...]
    maps: dict[int, VisemeMap]

    def write(self, path: str | Path, speaker: str = "all") -> None:
        """Write ``maps.csv``."""
        rows = ((speaker, size, *row) for size, visemes in self.maps.items() for row in visemes.rows())
        write_table(Path(path), MAP_COLUMNS, rows)


def cluster_matrices(
    summed: Confusions, seed: int = 1, vowels: Collection[str] = (), consonants: Collection[str] = ()
) -> Clustering:
    tree = Tree.of(summed.counts, summed.labels, summed.vowels(vowels, consonants), seed)
    return Clustering(summed, tree.merges, {size: tree.map(size) for size in range(tree.largest, 1, -1)})
