"""What a sweep's report answers about its maps, on synthetic scores."""

import pytest

import htkwrap
from htkwrap.formats.tables import write_table
from htkwrap.report.build import build_report
from tests.report.reading import table, text
from tests.report.simulate import small, speakers
from tests.report.test_browser import opened

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
SERIES = ("clustered", "likelihood", "search")
ENOUGH = {"clustered": 99, "likelihood": 6, "search": 4, "phonemes": 0}


def truth(speaker, units, size):
    return 0.8 if size >= ENOUGH[units] else 0.3


def reported(folder, margin=15, **study):
    sweep = small(
        **{"truth": truth, "series": SERIES, "sizes": (3, 4, 6)} | study,
        recipe={"maps": {"margin": margin, "sizes": [3, 4, 6]}},
    )
    return htkwrap.Run(build_report(sweep.write(folder)).parent)


@pytest.mark.usefixtures("undrawn")
def test_the_fewest_classes_and_the_methods_are_told_in_words(tmp_path):
    run = reported(tmp_path, speakers=speakers(3))
    page, answers = text(tmp_path), run.answers
    assert answers.fewest == {"confusions": None, "likelihood": 6, "search": 4}
    assert "the fewest classes that stay within 15 points of phonemes are 4, by search, with" in page
    assert "By confusions, no size is shown to. By likelihood it takes 6." in page
    assert (
        "against confusions, significantly better at 4, 6 classes; against likelihood, significantly better at 4"
        in page
    )
    assert len(table(tmp_path, "final-map")) == len(answers.final_map) == 4
    assert {("4 classes (search)", "4 classes"), ("6 classes (search)", "6 classes (likelihood)")} <= {
        *zip(run.comparisons["first"], run.comparisons["second"], strict=True)
    }


@pytest.mark.usefixtures("undrawn")
def test_too_few_tests_or_insertions_show_no_map_to_be_no_worse(tmp_path):
    reported(tmp_path / "few", margin=1, truth=lambda *_: 0.5, tested=5, sizes=None)
    assert "none is shown to stay within 1 point of phonemes. The fewest classes that scored" in text(tmp_path / "few")
    run = reported(tmp_path / "inserting", inserts=lambda units: 3 * (units != "phonemes"))
    assert set(run.answers.fewest.values()) == {None}


@pytest.mark.usefixtures("undrawn")
def test_phonemes_stay_together_or_wander_over_the_speakers(tmp_path):
    reported(tmp_path, speakers=speakers(2), series=SERIES[:1], sizes=(4,))
    maps = {"s01": ["aa ae ah", "b ch", "d dh", "f"], "s02": ["aa ae ah", "b d", "ch dh", "f"]}
    rows = [(s, 4, f"V0{n}", p) for s in maps for n, members in enumerate(maps[s]) for p in members.split()]
    write_table(tmp_path / "maps.csv", ["speaker", "size", "class", "phoneme"], rows)
    page, answers = text(build_report(tmp_path).parent), htkwrap.Run(tmp_path).answers
    assert "stay together in all of them: /aa/ /ae/ /ah/. These are always alone: /f/. These wander" in page
    assert answers.wandering == ["b", "ch", "d", "dh"]
    [row] = table(tmp_path, "agreement")
    assert float(row["neti"]) == pytest.approx(answers.agreement["neti"], abs=1e-5)
    assert f"neti {answers.agreement['neti']:.2f}" in page


@pytest.mark.usefixtures("undrawn")
def test_an_unfinished_method_is_listed_and_holds_back_the_answers(tmp_path):
    run = reported(tmp_path, ended=lambda speaker, units, *_: units != "search")
    assert [row["units"] for row in table(tmp_path, "missing")] == ["Maps by search: 3, 4, 6 classes"]
    assert "fewest classes that" not in text(tmp_path)
    with pytest.raises(htkwrap.HtkwrapError, match="sizes have all run"):
        run.answers  # noqa: B018


def test_each_method_is_a_curve_in_the_figures_and_the_explorer(chromium, tmp_path):
    run = reported(tmp_path, by_fold=True)
    figure = (tmp_path / "figures" / "figure-3-mean.svg").read_text(encoding="utf-8")
    assert all(title in figure for title in ("Clustered maps", "Maps by likelihood", "Maps by search"))
    with opened(chromium, run.folder) as page:
        assert len({line.get_attribute("stroke") for line in page.locator("#explorer-curve polyline").all()}) == 3
        page.select_option("#explorer-map", "3 classes")
        page.get_by_role("button", name="Maps by search").click()
        assert page.inner_text("#explorer-title") == "s1, 3 classes (search), fold 1"
        assert page.get_attribute("#explorer-latex", "download") == "map-s1-3-classes-search-fold-1.tex"
