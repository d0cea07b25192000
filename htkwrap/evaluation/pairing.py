"""Reading the references and the hypotheses that are to be scored, and finding which belong together."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from os import PathLike, fspath
from pathlib import Path
from typing import NamedTuple

from htkwrap.corpus.records import Corpus
from htkwrap.errors import HtkwrapError
from htkwrap.evaluation.edit_distance import number_sentences
from htkwrap.formats.dictionary import word_key
from htkwrap.formats.labels import SILENCES, Sentence, Transcript, words_of
from htkwrap.formats.names import fits, in_other_folders, match_names
from htkwrap.formats.text import read_text
from htkwrap.formats.transcripts import parse_transcripts
from htkwrap.ragged import Ragged

Transcripts = str | Path | Corpus | Mapping[str, Sequence[str]] | Iterable[Sequence[str]]
"""A file of transcripts, a corpus, or sentences: each is text, or a list of words."""
MISSING = -1
"""In place of a row's number: the hypothesis of an utterance that has none."""


@dataclass(frozen=True)
class Side:
    """The references or the hypotheses. Without ``ids``, the sentences are known only by their order.

    ``title`` names the side in messages. For a file it is the path, and ``text`` is kept, because a pipe can be read
    only once.
    """

    title: str
    sentences: Mapping[str, Sentence]
    ids: bool
    is_mlf: bool = False
    text: str | None = None

    @classmethod
    def of_file(cls, title: str, text: str, ids: bool | None, raw: bool = True) -> "Side":
        found = parse_transcripts(text, Path(title), ids, raw=raw)
        return cls(title, found.sentences, found.ids, found.is_mlf, text)

    def read_again(self, raw: bool = True) -> "Side":
        """A file's sentences, with each line's first word as its id. Unless ``raw``, an MLF gives its top level."""
        return Side.of_file(self.title, self.text or "", True, raw)

    @property
    def is_file(self) -> bool:
        return self.text is not None

    @property
    def rows(self) -> Ragged:
        """The sentences, as indices into ``words``."""
        return self._numbered[0]

    @property
    def words(self) -> list[str]:
        return self._numbered[1]

    @cached_property
    def vocabulary(self) -> set[str]:
        return set(map(word_key, self.words)) - SILENCES

    @cached_property
    def first_words(self) -> list[str]:
        """The first word of each sentence that has any."""
        firsts = self.rows.values[self.rows.offsets[:-1][self.rows.lengths > 0]]
        return [self.words[number] for number in firsts.tolist()]

    @cached_property
    def _numbered(self) -> tuple[Ragged, list[str]]:
        return number_sentences(map(words_of, self.sentences.values()))


class Pairs(NamedTuple):
    """Each utterance's name, its row among the references, and its row among the hypotheses or ``MISSING``."""

    names: Sequence[str]
    references: Sequence[int]
    hypotheses: Sequence[int]


def read_sides(reference: Transcripts, hypothesis: Transcripts, ids: bool | None) -> tuple[Side, Side]:
    """Unless ``ids`` says whether lines start with an id, each side is also judged by the other."""
    said, read = _side(reference, "The references", ids), _side(hypothesis, "The hypotheses", ids)
    if ids is None and said.ids != read.ids:
        return _with_ids_of(said, read), _with_ids_of(read, said)
    if ids is None and _start_alike(said, read):
        return said.read_again(), read.read_again()
    return said, read


def at_level_of(side: Side, other: Side) -> Side:
    """An MLF's words in place of its first level of phones or states, if it is words that the other side has."""
    if not side.is_mlf:
        return side
    theirs = other.vocabulary
    if 2 * len(side.vocabulary & theirs) > len(theirs):
        return side
    with suppress(HtkwrapError):  # Its times need not be sound to be scored.
        upper = side.read_again(raw=False)
        return upper if len(upper.vocabulary & theirs) > len(side.vocabulary & theirs) else side
    return side


def pair_up(said: Side, read: Side, ids: bool | None) -> tuple[Pairs, list[str]]:
    """The pairs, and remarks for the user on how they were made."""
    if said.ids and read.ids:
        return _by_name(said, read)
    remarks = [
        f"{side.title}: has no ids, so its lines pair by their order. If each line's first word is an id, add --ids."
        for side in (said, read)
        if side.is_file and not side.ids and ids is None
    ]
    return _by_order(said, read), remarks[:1]


def _side(given: Transcripts, title: str, ids: bool | None) -> Side:
    if isinstance(given, str | PathLike):
        return Side.of_file(fspath(given), read_text(Path(given)), ids)
    if isinstance(given, Corpus):
        given = {utterance.title: utterance.words for utterance in given.utterances}
    named = given.items() if isinstance(given, Mapping) else enumerate(given, 1)
    sentences: dict[str, Sentence] = {
        str(name): words if isinstance(words, str) else Transcript(title, tuple(map(str, words)))
        for name, words in named
    }
    return Side(title, sentences, isinstance(given, Mapping))


def _with_ids_of(side: Side, other: Side) -> Side:
    """First words that don't look like ids are ids all the same if the other side has them."""
    if side.ids or not side.is_file:
        return side
    firsts = set(side.first_words)
    matched = match_names(firsts, other.sentences)
    return side.read_again() if 2 * len(matched) > min(len(firsts), len(other.sentences)) else side


def _start_alike(said: Side, read: Side) -> bool:
    """Whether plain first words are ids: each side has each once, and they pair the lines better than order does."""
    if any(side.ids or not side.is_file or len({*side.first_words}) < len(side.first_words) for side in (said, read)):
        return False
    truths, answers = ([*map(words_of, side.sentences.values())] for side in (said, read))
    ours, theirs = ({words[0]: set(words[1:]) for words in side if words} for side in (truths, answers))
    if not theirs.keys() <= ours.keys():
        return False
    shared_by_id = sum(len(ours[first] & theirs[first]) for first in theirs)
    return shared_by_id > sum(len({*one[1:]} & {*other[1:]}) for one, other in zip(truths, answers, strict=False))


def _by_order(said: Side, read: Side) -> Pairs:
    """Empty lines at the end of a file are sentences only if the other side has as many."""
    truths, answers = said.rows.lengths.tolist(), read.rows.lengths.tolist()
    for side, longer, shorter in ((said, truths, answers), (read, answers, truths)):
        while side.is_file and len(longer) > len(shorter) and not longer[-1]:
            longer.pop()
    if len(truths) != len(answers):
        raise HtkwrapError(
            f"There are {len(truths):,} references and {len(answers):,} hypotheses, and no ids to pair them by. "
            "Give as many of each or, if each line's first word is an id, add --ids."
        )
    return Pairs(list(said.sentences)[: len(truths)], range(len(truths)), range(len(truths)))


def _by_name(said: Side, read: Side) -> tuple[Pairs, list[str]]:
    """An MLF's pattern is the reference of every hypothesis that it fits."""
    if (names := list(said.sentences)) == list(read.sentences):
        return Pairs(names, range(len(names)), range(len(names))), []
    matches = match_names(read.sentences, said.sentences, paths=said.is_mlf or read.is_mlf)
    if len(matches) < len(read.sentences):
        strays = [name for name in read.sentences if name not in matches]
        raise HtkwrapError(
            f"{read.title}: {len(strays):,} utterances match no reference in {said.title}, or several: "
            f"{', '.join(strays[:5])}. Give each one reference, with the same name and folders. If the lines have no "
            "ids, add --no-ids."
        )
    remarks = []
    if moved := next((pair for pair in matches.items() if in_other_folders(*pair)), None):
        remarks.append(f"Paired by name, though their folders differ: {moved[0]} with {moved[1]}, and any like them.")
    if len(row_of := dict(zip(matches.values(), count()))) == len(matches):  # No reference serves two hypotheses.
        return Pairs(names, range(len(names)), [row_of.get(name, MISSING) for name in names]), remarks
    served: dict[str, dict[str, int]] = {}
    for row, (name, match) in enumerate(matches.items()):
        served.setdefault(match, {})[name] = row
    pairs = []
    for row, match in enumerate(names):
        if len(own := served.get(match, {})) < 2:
            pairs.append((match, row, next(iter(own.values()), MISSING)))
        elif said.is_mlf and all(fits(match, name) for name in own):
            pairs += [(name, row, own[name]) for name in own]
        else:
            first, second, *_ = own
            raise HtkwrapError(
                f"{read.title}: {first} and {second} both match the reference {match} in {said.title}. "
                "Name the references with their folders."
            )
    return Pairs(*zip(*pairs, strict=True)), remarks
