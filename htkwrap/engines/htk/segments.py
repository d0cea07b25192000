"""Training each model on its own segments with HInit and HRest."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from htkwrap.engines.htk.batch import read_output
from htkwrap.engines.htk.feature_files import FeatureFiles
from htkwrap.engines.htk.folder import SCRIPT, JobFolder
from htkwrap.engines.htk.words import model_name
from htkwrap.engines.protocol import Rounds
from htkwrap.errors import HtkwrapError
from htkwrap.hmm.edits import inherit
from htkwrap.hmm.model_files import write_models
from htkwrap.hmm.models import ModelSet
from htkwrap.ragged import Ragged

SEGMENT_TOOLS = ("HInit", "HRest")
_TOO_FEW_FRAMES = ("ERROR [+7120]", "ERROR [+2127]")  # clustering failed; a component was left empty


def fit_segments(
    folder: JobFolder, segments: Ragged, labels: NDArray, prototypes: ModelSet, rounds: Rounds
) -> tuple[ModelSet, NDArray[np.bool_]]:
    """See ``Engine.fit_segments``. The features go to HTK as they are, for HInit's clusters depend on their origin."""
    features = FeatureFiles(folder, folder.step("segments"), segments)
    transitions, weights = prototypes.transitions.copy(), prototypes.weights.copy()
    means, variances = prototypes.means.copy(), prototypes.variances.copy()
    sound = np.zeros(len(prototypes.names), np.bool_)
    for model in np.unique(labels).tolist():
        step = folder.step(f"fit-{model_name(model)}")
        script = features.script(step, np.flatnonzero(labels == model).tolist())
        if fitted := _fit(folder, step, script, inherit(prototypes, [model], [model_name(model)]), rounds):
            states, slots = prototypes.states[model], fitted.weights.shape[1]
            sound[model], transitions[model], weights[states] = True, fitted.transitions[0], 0
            weights[states, :slots], means[states, :slots] = fitted.weights, fitted.means
            variances[states, :slots] = fitted.variances
    return replace(prototypes, transitions=transitions, weights=weights, means=means, variances=variances), sound


def _fit(folder: JobFolder, step: str, script: str, prototype: ModelSet, rounds: Rounds) -> ModelSet | None:
    """None if HInit finds too few frames for the Gaussians."""
    source = f"{step}/model.mmf"
    write_models(folder.path / source, prototype)
    for tool, count in zip(SEGMENT_TOOLS, rounds, strict=True):
        if tool == "HRest" and not count:
            break
        result = f"{step}/{tool.lower()}"
        (folder.path / result).mkdir()
        options = ("-T", 1, "-B", "-m", 1, "-i", count, "-S", script, "-H", source, "-M", result)
        try:
            call = folder.run("training", result, tool, *options, prototype.names[0])
        except HtkwrapError as error:
            if tool == "HInit" and any(code in str(error) for code in _TOO_FEW_FRAMES):
                commands = (folder.path / SCRIPT).read_text("ascii").rstrip()
                (folder.path / SCRIPT).write_text(f"{commands} || :  # too few frames\n", "ascii")
                return None
            raise
        source = f"{result}/model.mmf"
    return read_output(call, source)
