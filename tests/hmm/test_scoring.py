from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from htkwrap.errors import HtkwrapError
from htkwrap.evaluation import edit_distance
from htkwrap.formats.hresults import parse_hresults
from htkwrap.ragged import Ragged
from tests.hmm.hresults_tool import random_sentences, run_hresults

LABELS = ["aa", "b", "ch", "d", "eh"]
RECORDED = Path(__file__).parents[1] / "formats" / "hresults" / "random.txt"


def direct(said, read):
    """The recurrence as stated, in costs."""
    table = {(0, 0): (0, [])}
    for i, j in list(np.ndindex(len(said) + 1, len(read) + 1))[1:]:
        ways = []
        if i and j:
            ways.append(((i - 1, j - 1), 10 * (said[i - 1] != read[j - 1]), (said[i - 1], read[j - 1])))
        if i:
            ways.append(((i - 1, j), 7, (said[i - 1], None)))
        if j:
            ways.append(((i, j - 1), 7, (None, read[j - 1])))
        before, cost, pair = min(ways, key=lambda way: table[way[0]][0] + way[1])
        table[i, j] = (table[before][0] + cost, [*table[before][1], pair])
    return table[len(said), len(read)][1]


def test_by_hand():
    said = [["set", "blue", "now"], ["a", "b"], [], ["a"], []]
    read = [["set", "red", "now", "please"], [], ["a"], ["a"], []]
    expected = [[2, 0, 1, 1], [0, 2, 0, 0], [0, 0, 0, 1], [1, 0, 0, 0], [0, 0, 0, 0]]
    assert edit_distance.count_word_errors(said, read).tolist() == expected
    assert edit_distance.align_words(said, read)[0] == [
        ("set", "set"),
        ("blue", "red"),
        ("now", "now"),
        (None, "please"),
    ]


sentence = st.lists(st.sampled_from("abc"), max_size=12)


@pytest.mark.parametrize("cells", [1 << 19, 200, 4])
@given(st.lists(st.tuples(sentence, sentence), max_size=6))
def test_batches_and_strips_agree_with_the_recurrence(cells, pairs):
    said, read = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(edit_distance, "_CELLS", cells)
        aligned, counts = edit_distance.align_words(said, read), edit_distance.count_word_errors(said, read)
    assert aligned == [direct(*pair) for pair in pairs]
    assert counts[:, 0].tolist() == [sum(a == b for a, b in row) for row in aligned]
    assert counts[:, :3].sum(axis=1).tolist() == list(map(len, said))


def assert_same_as(output, said, read):
    [run] = parse_hresults(output)
    sides = [Ragged.of([[LABELS.index(word) for word in row] for row in side]) for side in (said, read)]
    totals = [run.hits, run.deletions, run.substitutions, run.insertions]
    assert edit_distance.count_errors(*sides).sum(axis=0).tolist() == totals
    assert edit_distance.confusions(*sides, len(LABELS)).tolist() == run.matrix(LABELS).tolist()


def test_recorded_hresults():
    assert_same_as(RECORDED.read_text(), *random_sentences(1, 400, LABELS, 20))


@pytest.mark.parametrize(("count", "longest"), [(3000, 15), (3, 1500)])
def test_real_hresults(htk, tmp_path, count, longest):
    said, read = random_sentences(2, count, LABELS, longest)
    assert_same_as(run_hresults(htk, tmp_path, said, read, LABELS, "-p"), said, read)


def test_gains_past_16_bits():
    said = np.arange(5000)
    assert edit_distance.count_errors(Ragged.of([said]), Ragged.of([said[3:]])).tolist() == [[4997, 3, 0, 0]]


def test_an_endless_utterance_is_refused():
    with pytest.raises(HtkwrapError, match="50,001 labels"):
        edit_distance.count_errors(Ragged.of([np.zeros(50_001)]), Ragged.of([[0]]))
