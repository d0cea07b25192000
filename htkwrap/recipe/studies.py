"""Which settings each study reads, and the defaults that are a study's own."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any, Literal, get_args

from htkwrap.recipe.corpus import REPETITION

StudyName = Literal["viseme-sweep", "recognition", "isolated-words", "segmented-phones"]
SWEEP, RECOGNITION, WORDS, PHONES = STUDY_NAMES = get_args(StudyName)
SENTENCE_STUDIES, SEGMENT_STUDIES = (SWEEP, RECOGNITION), (WORDS, PHONES)
CLUSTERED, LIKELIHOOD, SEARCH = "clustered", "likelihood", "search"
MAP_OF, MAP_OF_ALL = "map of ", "map of all speakers"
"""Results call another speaker's map by the first of these, followed by that speaker's name."""
UNITS_OF_METHOD = {"confusions": CLUSTERED, "likelihood": LIKELIHOOD, "search": SEARCH}
"""Each of ``maps.methods``, and what results call its maps."""
AUTO_METHODS = ("confusions", "likelihood")

_DEFAULTS: dict[str, dict[str, dict[str, Any]]] = {
    WORDS: {
        "model": {"states": 16, "mixtures": 3},
        "folds": {"leave_out": REPETITION},
        "decoding": {"network": "loop"},
    },
    PHONES: {"folds": {"test": "partition"}, "decoding": {"network": "loop"}},
}
_READ_BY: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("model", "decoding", "maps.from", "maps.inner_folds", "maps.mix_vowels"), SENTENCE_STUDIES),
    **dict.fromkeys(("model.states", "model.mixtures", "model.variance_floor"), STUDY_NAMES),
    **dict.fromkeys(("model.speakers", "model.adaptive_training", "model.adapt", "decoding.sound_weight"), STUDY_NAMES),
    **dict.fromkeys(("model.units", "model.start_from"), (RECOGNITION,)),
    **dict.fromkeys(
        ("decoding.network", "decoding.scale", "decoding.penalty", "decoding.tune"), (*SENTENCE_STUDIES, PHONES)
    ),
    **dict.fromkeys(("segments", "scoring", "viewers"), SEGMENT_STUDIES),
    "model.word_states": (RECOGNITION, WORDS),
    "maps": (SWEEP,),
    "segments.search.penalties": (PHONES,),
    "scoring.groups": (WORDS,),
    "scoring.map": (PHONES,),
}
"""The studies that read each key. A key that isn't here follows its section. If that isn't here, all read it."""


def studies_that_read(key: str) -> tuple[str, ...]:
    while key and key not in _READ_BY:
        key = key.rpartition(".")[0]
    return _READ_BY.get(key, STUDY_NAMES)


def is_read(key: str, study: str, viewers: bool) -> bool:
    """Whether a study reads a dotted key. Viewer tests may use all of ``scoring``."""
    return study in studies_that_read("viewers" if viewers and key.startswith("scoring.") else key)


def map_series(methods: str | Collection[str]) -> list[str]:
    """The units that ``maps.methods`` gives, where it may be ``auto``."""
    return [
        units for name, units in UNITS_OF_METHOD.items() if name in (AUTO_METHODS if methods == "auto" else methods)
    ]


def dotted(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """A recipe's values by dotted key, such as ``model.mixtures``."""
    for key, value in values.items():
        if isinstance(value, Mapping) and value:
            yield from dotted(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def settings_in_effect(recipe: Mapping[str, Any], video: bool) -> dict[str, Any]:
    """The dotted settings of a whole recipe that had a say in its results."""
    settings = dict(dotted({key: value for key, value in recipe.items() if key != "grid"}))
    get, study = settings.get, recipe["study"]
    units = [get("model.units", "phonemes"), get("model.start_from") or "phonemes"]
    swept = study == SWEEP and (get("maps.sizes") or get("maps.across_speakers"))
    clustered = swept or any(isinstance(each, int) for each in units)
    confused = study != SWEEP or CLUSTERED in map_series(get("maps.methods", ["confusions"]))
    drawn, tuned = not (get("folds.file") or get("folds.leave_out")), "decoding.tune.scales" in settings
    matters = {
        "aam": video and not get("corpus.crops"),
        "crops": get("corpus.crops") or get("corpus.table"),
        "audio": get("streams") in ("audio", "both") or get("corpus.audio") or get("audio.snr_db") is not None,
        "audio.noise": get("audio.snr_db") is not None,
        "htk": get("engine") == "htk",
        "corpus.labels": study == PHONES or recipe.get("viewers") or not get("corpus.transcripts"),
        "corpus.shape_columns": study in SEGMENT_STUDIES,
        "folds.count": drawn,
        "folds.test": drawn,
        "maps.from": clustered,
        "maps.inner_folds": clustered and get("maps.from") == "training" and (confused or get("maps.across_speakers")),
        "maps.mix_vowels": clustered,
        "maps.methods": swept,
        "maps.search_jobs": swept and SEARCH in map_series(get("maps.methods", ["confusions"])),
        "maps.margin": swept,
        "model.viseme_passes": study == SWEEP or not set(units) <= {"auto", "phonemes", "word-phonemes", "words"},
        "model.word_states": study == WORDS or "words" in units,
        "model.states": not get("segments.search.states"),
        "model.mixtures": not get("segments.search.mixtures"),
        **dict.fromkeys(("model.questions", "model.tie_threshold", "model.tie_frames"), get("model.context") != "none"),
        "decoding.sound_weight": get("streams") == "both",
        "decoding.scale": not tuned,
        "decoding.penalty": not (tuned or get("segments.search.penalties")),
        "decoding.bigram_from": get("decoding.network") == "bigram",
    }
    return {
        key: value
        for key, value in settings.items()
        if is_read(key, study, bool(recipe.get("viewers")))
        and matters.get(key, matters.get(key.partition(".")[0], True))
    }


def study_defaults(recipe: Any) -> dict[str, dict[str, Any]]:
    """By section, the defaults of a recipe's study for the keys that the recipe, not yet validated, leaves out."""
    if not isinstance(recipe, Mapping) or recipe.get("study") not in tuple(_DEFAULTS):  # it may be unhashable
        return {}
    return {
        name: {key: value for key, value in defaults.items() if given.get(key) is None}
        for name, defaults in _DEFAULTS[recipe["study"]].items()
        if isinstance(given := recipe.get(name, {}), Mapping)
        and not (name == "folds" and _other_folds(given, defaults))
    }


def _other_folds(given: Mapping[str, Any], defaults: Mapping[str, Any]) -> bool:
    """Whether the recipe asks for another kind of folds than its study's own."""
    keys = {key for key, value in given.items() if value}
    return bool(keys if "leave_out" in defaults else keys & {"file", "leave_out"})
