"""The engine that runs HTK's own tools."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from htkwrap.engines.htk import scoring
from htkwrap.engines.htk.batch import HtkBatch
from htkwrap.engines.htk.folder import JobFolder
from htkwrap.engines.htk.installation import try_installation
from htkwrap.engines.htk.segments import SEGMENT_TOOLS, fit_segments
from htkwrap.engines.htk.tools import TOOLS, Usage
from htkwrap.engines.protocol import Rounds
from htkwrap.hmm.models import ModelSet
from htkwrap.ragged import Ragged
from htkwrap.recipe.studies import SEGMENT_STUDIES

KINDS = ("training", "alignment", "decoding", "scoring")


class HtkEngine:
    """Works in ``folder``, which it makes on first use. ``pruning`` is a value of the recipe's ``htk.pruning``."""

    def __init__(self, folder: Path, pruning: str = "standard") -> None:
        self.folder = JobFolder(folder)
        self.pruning = pruning

    @property
    def usage(self) -> Mapping[str, Usage]:
        """What HTK's processes have taken so far, for each of ``KINDS``."""
        return {kind: self.folder.usage[kind] for kind in KINDS}

    def load(self, features: Ragged) -> HtkBatch:
        return HtkBatch(self.folder, features, self.pruning)

    def fit_segments(
        self, segments: Ragged, labels: NDArray, prototypes: ModelSet, rounds: Rounds
    ) -> tuple[ModelSet, NDArray[np.bool_]]:
        return fit_segments(self.folder, segments, labels, prototypes, rounds)

    def score(self, references: Ragged, hypotheses: Ragged) -> NDArray[np.int64]:
        return scoring.score(self.folder, references, hypotheses)

    def confusions(self, references: Ragged, hypotheses: Ragged, labels: int) -> NDArray[np.int64]:
        return scoring.confusions(self.folder, references, hypotheses, labels)


def versions(study: str) -> dict[str, str]:
    """HTK's release. Raises an error unless the tools that the study needs get a tiny job right."""
    return {"HTK": try_installation((*SEGMENT_TOOLS, "HVite") if study in SEGMENT_STUDIES else TOOLS)}
