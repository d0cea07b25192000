"""Everything that is fitted to a fold's training utterances."""

from dataclasses import dataclass, fields

from numpy.typing import NDArray

from htkwrap.engines.protocol import Engine
from htkwrap.hmm.edits import inherit
from htkwrap.hmm.models import ModelSet
from htkwrap.ragged import Ragged
from htkwrap.recipe.corpus import FeatureSettings
from htkwrap.recipe.recogniser import ModelSettings
from htkwrap.recogniser.schedule import Trained, train
from htkwrap.recogniser.units import UnitChoice, Units, make_units, parents
from htkwrap.recogniser.vocabulary import Vocabulary
from htkwrap.visemes.maps import VisemeMap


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

    @classmethod
    def of(cls, choices: list[UnitChoice], model: ModelSettings, features: FeatureSettings) -> "Design":
        stages = [Stage(c, model.viseme_passes if isinstance(c, VisemeMap) else model.passes) for c in choices]
        in_stages = {name: ModelSettings.model_fields[name].default for name in _IN_STAGES}
        return cls(tuple(stages), model.model_copy(update=in_stages), features)

    def units(self, vocabulary: Vocabulary) -> Units:
        return make_units(self.stages[-1].units, vocabulary, self.model)


_IN_STAGES = ("units", "start_from", "passes", "viseme_passes")


def fit(engine: Engine, features: Ragged, sentences: Ragged, vocabulary: Vocabulary, design: Design) -> Trained:
    """Train each stage's units. After the first, each model starts as a copy of its class's."""
    batch, earlier = engine.load(features), None
    for stage in design.stages:
        units, start = make_units(stage.units, vocabulary, design.model), None
        if earlier is not None:
            start = inherit(earlier[1].models, parents(units, earlier[0], vocabulary), (*units.names, "sil", "sp"))
        trained = train(batch, sentences, units, design.model, stage.passes, start)
        earlier = units, trained
    return trained


def to_arrays(trained: Trained) -> tuple[list[str], dict[str, NDArray]]:
    """The models' names, and all else as arrays."""
    values = {**vars(trained), **vars(trained.models)}
    return list(values.pop("names")), {name: array for name, array in values.items() if name != "models"}


def from_arrays(names: list[str], arrays: dict[str, NDArray]) -> Trained:
    models = ModelSet(tuple(names), *(arrays[field.name] for field in fields(ModelSet)[1:]))
    return Trained(models, *(arrays[field.name] for field in fields(Trained)[1:]))
