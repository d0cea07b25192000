"""Making a recogniser from an HTK user's models, model list, dictionary and word network."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Literal

import numpy as np

from htkwrap.errors import HtkwrapError
from htkwrap.formats.dictionary import HtkEntry, read_htk_entries, word_key
from htkwrap.formats.labels import SILENCES
from htkwrap.formats.mmf import read_mmf
from htkwrap.formats.model_lists import read_model_list
from htkwrap.formats.slf import NO_WORD
from htkwrap.formats.text import listed
from htkwrap.frontends.parameter_kinds import KindReader, ParameterKind
from htkwrap.hmm.expansion import Expansion
from htkwrap.hmm.lexicon import Lexicon
from htkwrap.hmm.model_files import model_set
from htkwrap.language.network import NULL
from htkwrap.language.network_files import left_out_note, numbered, read_graph
from htkwrap.ragged import Ragged
from htkwrap.recipe.corpus import FeatureSettings
from htkwrap.recogniser.imported import Imported
from htkwrap.recogniser.vocabulary import Vocabulary

Context = Literal["none", "word-internal"]
_Entries = dict[str, list[HtkEntry]]


def import_files(
    mmfs: Sequence[Path],
    model_list: Path,
    dictionary: Path,
    network: Path,
    scale: float,
    penalty: float,
    context: Context | None,
) -> Imported:
    """Without a ``context``, phones get their contexts if the list has any and the dictionary has none."""
    definitions = read_mmf(mmfs)
    models, kind = model_set(definitions, mmfs), ParameterKind(definitions.kind)
    if not kind.statics(models.dimensions) or (kind.has("N") and len(kind.energies) != 1):
        raise HtkwrapError(f"{mmfs[0]}: features of the kind {kind.name} can't be {models.dimensions} wide. Mend ~o.")
    physical, numbers = read_model_list(model_list), {name: number for number, name in enumerate(models.names)}
    if undefined := set(physical.values()) - numbers.keys():
        raise HtkwrapError(
            f"{model_list}: names models that {listed(map(str, mmfs))} lack ({len(undefined):,}): {listed(undefined)}. "
            "Give every MMF, and the list that goes with them."
        )
    entries = read_htk_entries(dictionary)
    spelling = {word_key(word): word for word in reversed(entries)}
    notes, lacking = list[str](), set[str]()

    def known(word: str) -> bool:
        lacking.update([word] * (word_key(word) not in spelling))
        return word not in lacking

    graph = read_graph(network, known)
    if lacking:
        notes.append(left_out_note(lacking))
    typed = {word: word if word in entries else spelling.get(word_key(word), word) for word in graph.words}
    silence = next((name for name in physical if name.lower() == "sil"), None)
    for marker in SILENCES.intersection(map(word_key, typed)) - spelling.keys() - {"sp"} if silence else ():
        entries |= {word: [HtkEntry("", 1, (silence or "",))] for word in typed if word_key(word) == marker}
    spelt = _spell(entries, {*typed.values()} & entries.keys(), physical, model_list, context, notes)

    vocabulary = Vocabulary.of(spelt, {word: [entry.phones for entry in entries[word]] for word in spelt})
    rows = [entry for word in vocabulary.words for entry in entries[word]]
    spellings = [[numbers[physical[name]] for name in names] for word in vocabulary.words for names in spelt[word]]
    places: dict[str, int | None] = {word: number for number, word in enumerate(vocabulary.words)}
    nodes = {word: NULL if word == NO_WORD else places.get(own) for word, own in typed.items()}
    return Imported(
        clips=KindReader(0, models.dimensions, parameter_kind=kind.name),
        transforms=FeatureSettings(),
        steps=(),
        models=models,
        vocabulary=vocabulary,
        lexicon=Lexicon(Ragged.of(spellings), vocabulary.first),
        network=numbered(graph, nodes, network, add_silences=False),
        scale=scale,
        penalty=penalty,
        synthetic=False,
        outputs=tuple("" if _is_silence(entry) else entry.output for entry in rows),
        log_probabilities=np.log([entry.probability for entry in rows]),
        notes=tuple(notes),
    )


def _is_silence(entry: HtkEntry) -> bool:
    return entry.output.lower() in SILENCES or all(phone.lower() in SILENCES for phone in entry.phones)


def _spell(
    entries: _Entries,
    needed: Collection[str],
    physical: Mapping[str, str],
    model_list: Path,
    context: Context | None,
    notes: list[str],
) -> dict[str, list[list[str]]]:
    """Each word's pronunciations in the list's names. A word that has no models is left out, unless it is needed."""
    expansion = Expansion(physical)
    phones = {phone for own in entries.values() for entry in own for phone in entry.phones}
    in_context = any(phone in physical and Expansion([phone]).contexts for phone in phones)
    expands = bool(expansion.contexts) and (context == "word-internal" or (context is None and not in_context))
    spell = expansion.spell if expands else list
    spelt = {word: [spell(entry.phones) for entry in own] for word, own in entries.items()}
    if expands:
        wanted = {name for word in needed for entry in entries[word] for name in expansion.wanted(entry.phones)}
        _refuse_cross_word(expansion, wanted, model_list)
        notes.append("Phones were given their contexts within each word.")
    missing = {
        word: lacks for word, own in spelt.items() if (lacks := [n for s in own for n in s if n not in physical])
    }
    if stopped := {min(missing[word], key=len): word for word in needed if word in missing}:
        raise HtkwrapError(
            f"{model_list}: has no model {listed(f'{name} (in {word})' for name, word in stopped.items())}. Give the "
            "dictionary that the models were trained with or, for tied states, add the models with HHEd's AU."
        )
    if expands and (plain := wanted - physical.keys()):
        notes.append(f"Monophones stand in for contexts that the list lacks ({len(plain):,}): {listed(plain)}")
    if missing:
        notes.append(
            f"Words outside the network that have no models were left out ({len(missing):,}): {listed(missing)}"
        )
    return {word: own for word, own in spelt.items() if word not in missing}


def _refuse_cross_word(expansion: Expansion, wanted: Collection[str], model_list: Path) -> None:
    """Cross-word systems have triphones where words begin and end, so they lack the biphones that are wanted there."""
    lacking = [name for name in wanted if name not in expansion.names]
    after_silence = not SILENCES.isdisjoint(map(str.lower, expansion.lefts))
    if lacking and expansion.lefts and expansion.rights and (after_silence or not expansion.has_biphones):
        raise HtkwrapError(
            f"{model_list}: seems to list cross-word models, for it lacks {listed(lacking, 3)}. Cross-word contexts "
            "are not supported: import word-internal models, or monophones."
        )
