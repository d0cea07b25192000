import pickle

import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from htkwrap.errors import HtkwrapError
from htkwrap.recipe.loading import load_recipe
from htkwrap.recipe.writing import recipe_text
from tests.corpus.reading import recipe_from
from tests.formats.mutations import mutated, odd_names, read_or_refuse

CLEAN = """\
study: recognition
corpus:
  features: data/{speaker}/{utterance}.htk
  dictionary: ../beep.txt
  speakers: [01, 08, no]
folds: {file: folds.csv}
model:
  mixtures: 3
decoding:
  penalty: -0.5
"""
BOMB = "a: &a [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"{name}: &{name} [{', '.join(9 * [f'*{before}'])}]\n" for before, name in zip("abcdefgh", "bcdefghi", strict=True)
)


def load(tmp_path, text, *overrides):
    (tmp_path / "r.yaml").write_bytes(text.encode())
    return load_recipe(tmp_path / "r.yaml", overrides)


def test_values_stay_as_typed_and_paths_are_beside_the_recipe(tmp_path):
    recipe = load(tmp_path, CLEAN)
    assert recipe.corpus.speakers == ("01", "08", "no")
    assert recipe.corpus.features == tmp_path / "data/{speaker}/{utterance}.htk"
    assert recipe.corpus.dictionary == (tmp_path.parent / "beep.txt",)
    assert pickle.loads(pickle.dumps(recipe)) == recipe


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "---\n" + CLEAN.replace("study: recognition", "Study: Recognition  # a comment") + "features:\nmaps: ~\n",
        CLEAN.replace("-0.5", "-0,5").replace("[01, 08, no]", "01, 08, no").replace(": 3", ': "3"'),
        CLEAN.replace("  mixtures: 3", "  <<: {mixtures: 2, states: 3}\n  mixtures: 3"),
    ],
)
def test_recipes_read_the_same_however_they_are_typed(tmp_path, text):
    assert load(tmp_path, text).model_dump() == load(tmp_path, CLEAN).model_dump()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("mixtures", "mixturs"), r"line 8: model.mixturs .* Did you mean model.mixtures\?"),
        (CLEAN + "upsample: 2", r"line 11: .* Did you mean features.upsample\?"),
        (CLEAN + "model: {}", "line 11: model is given twice .*line 7"),
        (CLEAN + "Model: {}", "line 11: model is given twice"),
        (CLEAN.replace(": 3", ": many"), "line 8: model.mixtures is 'many', but should be a valid integer"),
        (CLEAN.replace(": 3", ": 0"), "line 8: .* greater than or equal to 1"),
        (CLEAN.replace("-0.5", "1,000"), "line 10: decoding.penalty is '1,000'"),
        (CLEAN.replace("{file: folds.csv}", "{test: all}"), "line 6: .* valid integer or be 'partition'"),
        (CLEAN.replace("{file: folds.csv}", "{test:5}"), "line 6: .* space after the colon"),
        (CLEAN.replace("  dictionary", "  video"), "line 2: corpus: features and video can't be used together"),
        (CLEAN.replace("data/", ""), "line 3: .* Put a pattern in quotes"),
        (CLEAN.replace("  mixtures", "\tmixtures"), "line 8: .* not tabs"),
        (CLEAN + "seed: !!python/object/apply:os.getcwd []", "line 11: recipes take no tags"),
        ("study: recognition", "corpus is missing"),
        ("", "is not a recipe"),
        ("a: " + "[" * 5000, "nests more than 32 deep"),
        ("a: &a [*a]", "aliases expand past"),
        (BOMB, "aliases expand past"),
        ("#" * (1 << 21), "the limit for this kind of file"),
    ],
    ids=lambda value: value[-20:],
)
def test_faults_name_their_line(tmp_path, text, message):
    with pytest.raises(HtkwrapError, match=f"r.yaml.*{message}"):
        load(tmp_path, text)


def test_overrides_change_one_value_each(tmp_path, monkeypatch):
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    recipe = load(
        tmp_path, CLEAN, "model.states=4", "maps={from: pooled}", "maps.sizes=2,5", "corpus.transcripts=a=b/#1: x"
    )
    assert (recipe.model.states, recipe.model.mixtures, recipe.maps.source, recipe.maps.sizes) == (
        4,
        3,
        "pooled",
        (2, 5),
    )
    assert recipe.corpus.transcripts == tmp_path / "here/a=b/#1: x"
    assert recipe.corpus.features.is_relative_to(tmp_path / "data")
    assert [load(tmp_path, CLEAN, f"maps.sizes={sizes}").maps.sizes for sizes in ("", "[]", "7", "all")] == [
        (),
        (),
        (7,),
        "all",
    ]


def test_an_overridden_source_replaces_the_files(tmp_path):
    video = load(tmp_path, CLEAN, "corpus.video={speaker}/{utterance}.mp4").corpus
    assert (video.features, video.video.name, len(video.dictionary)) == (None, "{utterance}.mp4", 1)
    synthetic = load(tmp_path, CLEAN, "corpus.synthetic.speakers=2", "folds.count=3")
    assert (synthetic.corpus.features, synthetic.corpus.dictionary, synthetic.folds.file) == (None, (), None)
    assert load(tmp_path, "corpus:\n  synthetic:\n", "corpus.table=t.csv").corpus.synthetic is None


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["model.mixtures"], "--set model.mixtures: expected KEY=VALUE"),
        (["model.mixtures=x"], "--set model.mixtures=x: model.mixtures is 'x'"),
        (["modle.states=1"], "Did you mean model"),
        (["corpus.video=a", "corpus.table=b"], "video and table can't be used together"),
    ],
)
def test_a_bad_override_is_named(tmp_path, overrides, message):
    with pytest.raises(HtkwrapError, match=message):
        load(tmp_path, CLEAN, *overrides)


def test_a_bare_name_finds_a_shipped_recipe(tmp_path, monkeypatch):
    monkeypatch.setattr("htkwrap.resources.RECIPES", tmp_path)
    assert load(tmp_path, CLEAN) == load_recipe("r")
    with pytest.raises(HtkwrapError, match="The shipped recipes are: r"):
        load_recipe("other")


def test_python_values_make_the_same_recipe(tmp_path):
    recipe = recipe_from({"corpus": {"dictionary": "d", "speakers": [1, 2]}, "maps": {"sizes": range(2, 4)}}, tmp_path)
    assert recipe == load(tmp_path, "corpus: {dictionary: d, speakers: [1, 2]}\nmaps: {sizes: [2, 3]}")


def test_arrays_and_sets_serve_as_lists():
    grid = {"model.mixtures": np.arange(1, 3), "maps.sizes": [np.arange(2, 4)], "seed": [np.int64(4)]}
    recipe = load_recipe({"corpus": {"speakers": {"b", "a"}}, "maps": {"sizes": np.arange(2, 4)}, "grid": grid})
    assert (recipe.corpus.speakers, recipe.maps.sizes) == (("a", "b"), (2, 3))
    written = yaml.safe_load(recipe_text(recipe))
    assert written["grid"] == {"model.mixtures": [1, 2], "maps.sizes": [[2, 3]], "seed": [4]}


@pytest.mark.parametrize("empty", ["", "null", "~", "{}"])
def test_a_grid_can_be_emptied_like_any_section(empty):
    assert load_recipe("noise", [f"grid={empty}"]).grid == {}


@given(
    speakers=st.lists(odd_names | st.sampled_from(["null", "~", "a, b", "1e3"]), max_size=3), seed=st.integers(0, 99)
)
def test_a_resolved_recipe_reads_back(tmp_path_factory, speakers, seed):
    folder = tmp_path_factory.getbasetemp()
    recipe = recipe_from({"seed": seed, "corpus": {"table": "t.csv", "speakers": speakers}}, folder)
    assert (
        load(folder, yaml.safe_dump(recipe.model_dump(mode="json", by_alias=True))).model_dump() == recipe.model_dump()
    )


@given(data=mutated(CLEAN.encode()))
def test_a_damaged_recipe_is_read_or_refused(tmp_path_factory, data):
    recipe = read_or_refuse(load_recipe, tmp_path_factory.getbasetemp() / "damaged.yaml", data)
    assert recipe is None or all(path.is_absolute() for path in recipe.corpus.dictionary)
