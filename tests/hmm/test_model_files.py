from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from htkwrap.errors import HtkwrapError
from htkwrap.hmm.model_files import read_models, write_models
from tests.engines.parity_cases import random_models
from tests.engines.record_htk import RECORDED
from tests.formats.mutations import mutated, read_or_refuse
from tests.hmm.comparing import assert_same_models

MODEL = """~o <VecSize> 2 <MFCC_0_D>
~h "a"
<BeginHMM> <NumStates> 3
<State> 2 <NumMixes> 3
<Mixture> 3 0.25 <Mean> 2 1 2 <Variance> 2 3 4
<Mixture> 1 0.75 <Mean> 2 5 6 <Variance> 2 7 8 <GConst> 99
<TransP> 3  0 1 0  0 0.5 0.5  0 0 0
<EndHMM>
"""


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("models") / "hmmdefs"


@pytest.mark.parametrize("text", [MODEL, "\ufeff" + MODEL.replace("\n", "\r\n"), MODEL.replace("> <", "><").lower()])
def test_model_as_people_type_it(path, text):
    path.write_bytes(text.encode())
    models = read_models(path)
    assert models.names == ("a",) and models.weights.tolist() == [[0.75, 0, 0.25]]
    assert models.means[0, ::2].tolist() == [[5, 6], [1, 2]] and models.variances[0, 2].tolist() == [3, 4]
    assert models.variance_floor.tolist() == [0, 0]


def test_unnamed_model_is_called_after_its_file(path):
    path.write_text(MODEL.replace('~h "a"', ""))
    assert read_models(path).names == ("hmmdefs",)


def test_prosodylab_models_load(shared_data):
    folder = shared_data / "htk-files" / "prosodylab-aligner"
    models = read_models([folder / "macros", folder / "hmmdefs"])
    assert len(models.names) == 70 and models.dimensions == 39
    assert models.states[models.names.index("sp"), 0] == models.states[models.names.index("sil"), 1]
    assert_allclose(models.means[models.states[0, 0], 0, :2], [4.896167e-02, 3.541217])
    assert models.variance_floor[0] == 7.614123e-01
    with pytest.raises(HtkwrapError, match="macros: defines no model"):
        read_models(folder / "macros")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("<VecSize> 2", "<StreamInfo> 2 1 1", "line 1: several streams"),
        ("<MFCC_0_D>", "<FullC>", "full covariances"),
        ("<Variance> 2 3 4", "<InvCovar> 2 1 0 1", "line 5: full covariances"),
        ("<MFCC_0_D>", "<DISCRETE>", "discrete models"),
        ("<MFCC_0_D>", "<GammaD>", "duration models"),
        ("<MFCC_0_D>", '<InputXform> ~j "lda"', "transforms"),
        ("<NumMixes> 3", "<NumMixes> 3 <TMix> pool", "tied-mixture"),
        ("<NumMixes> 3", "<NumMixes> 3 <SWeights> 1 0.5", "stream weights"),
        ("<NumMixes> 3", "<NumMixes> 99999", "from 1 to 4096"),
        ("<Mixture> 3", "<Mixture> 1", "<MIXTURE> 1 is defined twice"),
        ("0.25", "0.5", "add up to 1"),
        ("0.5 0.5", "0.5 0.6", "add up to 1"),
        ("2 1 2", "2 1", "line 5: <MEAN> has 1 numbers; it needs 2"),
        ("2 1 2", "3 1 2 3", "<MEAN> is 3; it must be 2"),
        ("2 1 2", "2 1,5 2", "not a number"),
        ("2 1 2", "2 nan 2", "NaN"),
        ("3 4", "3 0", "variance of 0"),
        ("<Mean> 2 1 2", '~u "gone"', "~u 'gone' is not defined"),
        ("<EndHMM>", "", "end of the file where <ENDHMM>"),
        ("<EndHMM>", "<EndHMM>" + MODEL, "~h 'a' is defined twice"),
        ("~o", "hello", "line 1: found 'hello'"),
    ],
)
def test_refusal_names_the_cause(path, old, new, message):
    path.write_text(MODEL.replace(old, new))
    with pytest.raises(HtkwrapError, match=f"hmmdefs.*{message}"):
        read_models(path)


def test_small_file_cannot_claim_a_huge_table(path):
    vector = " 4096" + " 1" * 4096
    states = "".join(f'~s s{n} <NumMixes> 4096 <Mixture> 1 1 ~m "g"\n' for n in range(5))
    models = "".join(f"~h h{n} <BeginHMM><NumStates> 3 <State> 2 ~s s{n} ~t t <EndHMM>\n" for n in range(5))
    path.write_text(f'~m "g" <Mean>{vector} <Variance>{vector} ~t t <TransP> 3 0 1 0 0 0 1 0 0 0 {states}{models}')
    with pytest.raises(HtkwrapError, match="the limit is"):
        read_models(path)


@given(st.integers(0, 1000), st.lists(st.integers(1, 4), min_size=3, max_size=5), st.integers(3, 4), st.data())
def test_round_trip(path, seed, sizes, mixtures, data):
    models = random_models(np.random.RandomState(seed), sizes, mixtures, dimensions=1 + seed % 3)
    count = len(models.names)
    names = data.draw(st.lists(st.text(min_size=1, max_size=5), min_size=count, max_size=count, unique=True))
    models = replace(models, names=tuple(names))
    write_models(path, models)
    assert read_models(path).names == models.names
    assert_same_models(models, read_models(path), tolerance=1e-8)


def test_two_models_of_one_name_are_not_written(tmp_path):
    models = random_models(np.random.RandomState(0), (1, 1, 1))
    with pytest.raises(HtkwrapError, match="two models are called 'a'"):
        write_models(tmp_path / "hmmdefs", replace(models, names=("a", "b", "a", "sp")))


@settings(max_examples=200)
@given(st.one_of(*(mutated((RECORDED / name).read_bytes()) for name in ("text.mmf", "shared.mmf"))))
def test_damaged_file_is_refused_or_sound(path, content):
    if models := read_or_refuse(read_models, path, content):
        assert np.isfinite(models.means).all() and (models.variances > 0).all()
        assert_allclose(models.weights.sum(axis=1), 1, atol=0.01)
