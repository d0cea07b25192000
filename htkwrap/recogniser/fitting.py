"""Everything that is fitted to a fold's training utterances."""

from dataclasses import dataclass, fields, replace

import numpy as np

from htkwrap.corpus.transforms import transform
from htkwrap.engines.protocol import Batch, Engine
from htkwrap.errors import HtkwrapError
from htkwrap.formats.archive import Arrays
from htkwrap.hmm.edits import inherit
from htkwrap.hmm.models import ModelSet
from htkwrap.ragged import Ragged
from htkwrap.recipe.corpus import FeatureSettings
from htkwrap.recipe.lda import LdaSettings
from htkwrap.recipe.recogniser import ModelSettings
from htkwrap.recogniser.carrying import carried_over, frame_gaussians
from htkwrap.recogniser.projection import Projection, fit_projection
from htkwrap.recogniser.schedule import Trained, train
from htkwrap.recogniser.units import UnitChoice, Units, make_units, parents
from htkwrap.recogniser.vocabulary import Vocabulary
from htkwrap.visemes.maps import VisemeMap

_IN_STAGES = ("units", "start_from", "passes", "viseme_passes")


@dataclass(frozen=True)
class Stage:
    units: UnitChoice
    passes: int


@dataclass(frozen=True)
class Design:
    """What training depends on, and nothing else, so that it can key a job.

    stages: the last one's models are the result; those of the one before it, if any, are where they start.
    """

    stages: tuple[Stage, ...]
    model: ModelSettings
    features: FeatureSettings
    lda: LdaSettings | None = None

    @classmethod
    def of(
        cls, choices: list[UnitChoice], model: ModelSettings, features: FeatureSettings, lda: LdaSettings | None = None
    ) -> "Design":
        stages = [Stage(c, model.viseme_passes if isinstance(c, VisemeMap) else model.passes) for c in choices]
        in_stages = {name: ModelSettings.model_fields[name].default for name in _IN_STAGES}
        return cls(tuple(stages), model.model_copy(update=in_stages), features, lda)

    @property
    def inputs(self) -> FeatureSettings:
        """The transforms that ``fit`` and its result expect to have been applied."""
        return self.features.model_copy(update={"deltas": 0}) if self.lda else self.features

    def units(self, vocabulary: Vocabulary) -> Units:
        return make_units(self.stages[-1].units, vocabulary, self.model)


def fit(engine: Engine, features: Ragged, sentences: Ragged, vocabulary: Vocabulary, design: Design) -> Trained:
    """With LDA, the stages are trained with single Gaussians for an alignment, and the last again after projecting."""
    if design.lda is None:
        return _train_stages(engine.load(features), sentences, vocabulary, design)
    units, deltas = design.units(vocabulary), FeatureSettings(deltas=design.features.deltas)
    first = Ragged.of([transform(row[:, : design.lda.first_columns], deltas) for row in features], np.float32)
    batch, single = engine.load(first), replace(design, model=design.model.model_copy(update={"mixtures": 1}))
    models = _train_stages(batch, sentences, vocabulary, single).models

    states, components = frame_gaussians(batch, first, sentences, models, units)
    speech = np.where(np.isin(states, models.states[units.silence]), -1, states)
    if speech.max() < 0:
        raise HtkwrapError("No training utterance could be aligned for the LDA. Raise features.upsample.")
    projection = fit_projection(features, speech, design.features.upsample, design.lda)
    projected = projection(features)
    start = carried_over(models, units, projected.values, states, components, design.lda.variance_floor)
    trained = train(engine.load(projected), sentences, units, design.model, design.stages[-1].passes, start)
    return replace(trained, projection=projection)


def _train_stages(batch: Batch, sentences: Ragged, vocabulary: Vocabulary, design: Design) -> Trained:
    """After the first stage, each model starts as a copy of its class's."""
    earlier = None
    for stage in design.stages:
        units, start = make_units(stage.units, vocabulary, design.model), None
        if earlier is not None:
            start = inherit(earlier[1].models, parents(units, earlier[0], vocabulary), (*units.names, "sil", "sp"))
        trained = train(batch, sentences, units, design.model, stage.passes, start)
        earlier = units, trained
    return trained


def to_arrays(trained: Trained) -> tuple[list[str], Arrays]:
    """The models' names, and all else as arrays."""
    values = {**vars(trained), **vars(trained.models), **(vars(trained.projection) if trained.projection else {})}
    return list(values.pop("names")), {name: array for name, array in values.items() if isinstance(array, np.ndarray)}


def from_arrays(names: list[str], arrays: Arrays) -> Trained:
    models = ModelSet(tuple(names), *(arrays[field.name] for field in fields(ModelSet)[1:]))
    projection = Projection(*(arrays[field.name] for field in fields(Projection))) if "matrices" in arrays else None
    return Trained(models, arrays["log_likelihoods"], arrays["used"], arrays["examples"], projection)
