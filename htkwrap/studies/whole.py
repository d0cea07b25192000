"""Training one lip-reader on all of a speaker's utterances."""

from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import numpy as np
from threadpoolctl import threadpool_limits

from htkwrap.corpus.listing import Listing, list_corpus
from htkwrap.corpus.loading import add_features
from htkwrap.corpus.records import Corpus, Fold
from htkwrap.corpus.transforms import transform
from htkwrap.engines.choice import engine_versions, make_engine
from htkwrap.engines.protocol import MIN_EXAMPLES
from htkwrap.errors import HtkwrapError
from htkwrap.formats.text import listed
from htkwrap.ragged import Ragged
from htkwrap.recipe.corpus import FoldSettings
from htkwrap.recipe.recogniser import MapSettings
from htkwrap.recipe.schema import Recipe
from htkwrap.recipe.studies import SEGMENT_STUDIES
from htkwrap.recogniser.fitting import Design, fit
from htkwrap.recogniser.lip_reader import LipReader
from htkwrap.recogniser.recognition import counted_network
from htkwrap.recogniser.tuning import tuned
from htkwrap.runner.folder import RunFolder
from htkwrap.runner.job import Workspace
from htkwrap.studies.conduct import VIDEO_CACHE
from htkwrap.studies.recognition import Recognition

if TYPE_CHECKING:
    from htkwrap.aam.model import Aam


@dataclass(frozen=True)
class Training:
    """``notes`` name the utterances that were left out and the models that had too few examples."""

    reader: LipReader
    speaker: str
    utterances: int
    notes: tuple[str, ...]


def train_reader(recipe: Recipe, speaker: str | None, cache: Path | None, workers: int | None) -> Training:
    """``cache`` is a run folder, new or not, that keeps the video's tracks."""
    if recipe.study in SEGMENT_STUDIES:
        raise HtkwrapError(f"A lip-reader is trained on sentences, not by `study: {recipe.study}`. Use recognition.")
    engine_versions(recipe.engine, recipe.study)
    chosen = recipe.corpus.model_copy(update={"speakers": (speaker,)} if speaker else {})
    unused = {
        "folds": FoldSettings(count=2, test="partition"),
        "maps": MapSettings(inner_folds=recipe.maps.inner_folds),
    }
    recipe = recipe.model_copy(update={"corpus": chosen, **unused})
    listing = list_corpus(recipe.corpus, recipe.seed, needs_classes=Recognition.needs_classes(recipe))
    if len(listing.speakers) > 1:
        names = listed((each.name for each in listing.speakers), 30)
        raise HtkwrapError(f"A model reads one speaker, but the corpus has {names}. Choose one with --speaker.")
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(TemporaryDirectory(prefix="htkwrap-")))
        if not listing.video:
            corpus, aam = add_features(listing, recipe.corpus), None
        else:
            folder = stack.enter_context(RunFolder.open(cache, recipe.keep)).path if cache else scratch
            corpus, aam = _tracked(recipe, listing, folder / VIDEO_CACHE, workers)
        with threadpool_limits(1):  # rounding must not depend on the number of cores
            return _train(recipe, corpus, aam, scratch)


def _tracked(recipe: Recipe, listing: Listing, cache: Path, workers: int | None) -> tuple[Corpus, "Aam"]:
    from htkwrap.aam.extraction import Tracker

    track = Tracker(recipe.aam, cache, workers)
    return add_features(listing, recipe.corpus, track), track.aams[listing.speakers[0].name]


def _train(recipe: Recipe, corpus: Corpus, aam: "Aam | None", scratch: Path) -> Training:
    study = Recognition(recipe, corpus)
    [subject] = study.subjects
    utterances, material, vocabulary = subject.speaker.utterances, subject.material, subject.vocabulary
    everything = Fold("all", tuple(range(len(utterances))), ())
    records: dict[str, dict[str, Any]] = {}
    if study.clustered_sizes(subject, None):
        for job in (trial.job for trial in subject.phoneme_trials(subject.confusion_folds(everything))):
            records[job.key] = job.function(material, job.arguments, Workspace(scratch / job.key)).record

    design = Design.of(study.choices(subject, everything, records.get), recipe.model, recipe.features, recipe.lda)
    engine, units = make_engine(recipe.engine, scratch / "training", recipe.htk), design.units(vocabulary)
    features = Ragged.of([transform(frames, design.inputs) for frames in material.frames], np.float32)
    trained = fit(engine, features, material.sentences, vocabulary, design)
    reader = LipReader(
        frame_rate=float(np.median([utterance.features.frame_rate for utterance in utterances])),
        columns=material.frames[0].shape[1],
        column_names=utterances[0].features.names,
        aam=aam,
        tracking=recipe.aam,
        transforms=design.inputs,
        projection=trained.projection,
        models=trained.models,
        vocabulary=vocabulary,
        lexicon=units.lexicon,
        network=material.network or counted_network(recipe.decoding, material.sentences, len(vocabulary.words)),
        decoding=tuned(engine, features, material.sentences, vocabulary, design, material.network, recipe.decoding),
        synthetic=corpus.synthetic,
    )
    with suppress(HtkwrapError):  # compile the reading kernels now, so that the first transcription is quick
        reader.align(material.frames[int(trained.used.argmax())])
    notes = [f"Left out {gone.utterance}: {gone.reason}" for gone in corpus.left_out]
    if short := [utterances[u].name for u in np.flatnonzero(~trained.used)]:
        notes.append(f"Left out, with fewer frames than states: {listed(short)}. Raise features.upsample.")
    if rare := [units.names[unit] for unit in np.flatnonzero(trained.examples < MIN_EXAMPLES)]:
        notes.append(f"Not re-estimated, with under {MIN_EXAMPLES} examples: {listed(rare)}.")
    return Training(reader, subject.name, int(trained.used.sum()), tuple(notes))
