from collections import Counter
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from htkwrap.corpus.splits import Split, inner_splits, make_splits, shuffled
from htkwrap.errors import HtkwrapError
from htkwrap.recipe.corpus import CorpusSettings, FoldSettings
from tests.corpus.reading import load_corpus


@pytest.fixture(scope="module")
def corpus():
    """Twelve examples of each of three words, in twelve repetitions."""
    synthetic = {"speakers": 1, "sentences": 36, "vocabulary": 3, "sentence_length": 1, "dimensions": 2}
    return load_corpus(CorpusSettings(synthetic=synthetic, repetitions=12), 1)


def make_folds(corpus, settings, seed):
    return [(split.name, split.train, split.test) for split in make_splits(corpus, settings, seed)]


def test_draws_depend_only_on_the_seed_and_the_speaker(corpus):
    folds = make_splits(corpus, FoldSettings(count=3, test=5), 1)
    assert [fold.name for fold in folds] == ["1", "2", "3"]
    assert all(len(fold.test) == 5 and sorted(fold.train + fold.test) == list(range(36)) for fold in folds)
    assert make_folds(corpus, FoldSettings(count=9, test=5), 1)[:3] == make_folds(
        corpus, FoldSettings(count=3, test=5), 1
    )
    renamed = replace(corpus, utterances=tuple(replace(u, speaker="b") for u in corpus.utterances))
    others = [make_splits(who, FoldSettings(test=5), seed)[0] for who, seed in [(corpus, 2), (renamed, 1)]]
    assert len({fold.test for fold in [*folds, *others]}) == 5


@given(indices=st.lists(st.integers(0, 99), min_size=2, unique=True), count=st.integers(2, 12), seed=st.integers(0, 9))
def test_a_partition_tests_everything_once(indices, count, seed):
    folds = inner_splits(Split.of("s", "1", indices, ()), shuffled(indices, seed), count)
    assert sorted(index for fold in folds for index in fold.test) == sorted(indices)
    assert all(sorted(fold.train + fold.test) == sorted(indices) for fold in folds)
    assert {len(fold.test) for fold in folds} <= {max(1, len(indices) // count), -(-len(indices) // count)}


def test_each_repetition_has_every_word_once(corpus):
    folds = make_splits(corpus, FoldSettings(leave_out="Repetition"), 1)
    assert [fold.name for fold in folds] == [str(number) for number in range(1, 13)]
    assert all(list(Counter(corpus.utterances[i].words for i in fold.test).values()) == [1, 1, 1] for fold in folds)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"test": 36}, "leaves none"),
        ({"test": "partition", "count": 1}, "can't be split"),
        ({"leave_out": "day"}, "has no day"),
    ],
)
def test_impossible_folds_are_refused(corpus, settings, message):
    with pytest.raises(HtkwrapError, match=message):
        make_folds(corpus, FoldSettings(**settings), 1)


def from_file(tmp_path, corpus, rows):
    (tmp_path / "folds.csv").write_text("Speaker;Fold;Utterance;Role\n" + rows)
    return make_folds(
        replace(corpus, known=corpus.known | {("s01", "lost")}), FoldSettings(file=tmp_path / "folds.csv"), 1
    )


def test_a_file_gives_folds_without_the_clips_that_were_left_out(tmp_path, corpus):
    rows = "s01;10;u003;Test\ns01;10;u001;train\ns01;10;lost;train\ns02;1;other;test\ns01;2;u036;test\n"
    assert from_file(tmp_path, corpus, rows) == [("2", tuple(range(35)), (35,)), ("10", (0,), (2,))]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("s01;1;u001;test\ns01;1;u001;train", "line 3: u001 is both trained and tested on"),
        ("s01;1;u999;test", "line 2: speaker s01 has no utterance u999"),
        ("s01;1;u001;both", "line 2: the role is 'both'"),
        ("s01;1;u001;train", "needs both"),
        ("s02;1;u001;test", "no rows for speaker s01"),
    ],
)
def test_a_bad_fold_file_is_refused(tmp_path, corpus, rows, message):
    with pytest.raises(HtkwrapError, match=message):
        from_file(tmp_path, corpus, rows)
