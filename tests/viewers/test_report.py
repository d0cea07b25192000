"""The paper's tables and tests, from scripted viewers and a made-up machine, against SciPy and plain arithmetic."""

import numpy as np
import pytest
from scipy import stats

from htkwrap import Run
from htkwrap.evaluation.levels import Heading, Scorer, TrialRow, make_scorer, trial_rows
from htkwrap.evaluation.t_tests import against_chance, against_machine, holm, paired, score
from htkwrap.formats.tables import read_own_table, write_table
from htkwrap.formats.text import read_text
from htkwrap.recipe.segments import ScoringSettings
from htkwrap.report.build import build_report
from htkwrap.report.figures import Figure
from htkwrap.viewers.results import read_results
from tests.viewers.experiment import CVC, LETTERS, OPEN, TRAINED, right, sit

pytestmark = pytest.mark.usefixtures("blank_figures")
SCRIPTED = "Scripted (not human)"


@pytest.fixture
def blank_figures(monkeypatch):
    """Drawing is slow, and the browser test does it."""
    monkeypatch.setattr(Figure, "write", lambda self, outputs, synthetic: [outputs.folder / "manifest.json"])


def rows_of(hits, n=1):
    """From (readers, clips) hits."""
    sizes = np.broadcast_to(n, hits.shape)
    return [
        TrialRow(f"R{r}", "test", "closed", "s", "", f"u{c}", "full", "word", sizes[r, c], hit, 0, 0, 0, "A", "", 0.25)
        for (r, c), hit in np.ndenumerate(hits)
    ]


def assert_like(contrast, expected):
    assert (contrast.p, contrast.freedom) == pytest.approx((expected.pvalue, expected.df))
    assert (contrast.difference.low, contrast.difference.high) == pytest.approx(expected.confidence_interval())


def table(folder, name):
    return list(read_own_table(folder.run_folder / "tables" / f"{name}.csv"))


def cells(folder, name, *columns):
    rows = [list(row.values()) + [row[column] for column in columns] for row in table(folder, name)]
    return {
        row[0] if name.startswith("tests") else tuple(row[:2]): [
            cell and round(float(cell), 3) for cell in row[-len(columns) :]
        ]
        for row in rows
    }


def write_machine(folder, task, answers):
    """From ((utterance, features), comparisons)."""
    headed = [(Heading("machine", "test", task, "ann", "1", *shown), found) for shown, found in answers]
    write_table(folder.run_folder / "trials.csv", TrialRow._fields, trial_rows(headed))


def test_t_tests_are_scipy_s():
    random = np.random.default_rng(1)
    n = random.integers(2, 5, 20)
    first, second = random.binomial(n, 0.6, (7, 20)), random.binomial(n, 0.4, (7, 20))
    assert_like(
        paired(rows_of(first, n), rows_of(second, n)), stats.ttest_rel(*(x.sum(1) / n.sum() for x in (first, second)))
    )
    first, second = first // 2 % 2, second // 2 % 2
    assert_like(paired(rows_of(first[:1]), rows_of(second[:1])), stats.ttest_rel(first[0], second[0]))
    assert_like(against_chance(rows_of(first)), stats.ttest_1samp(first.mean(1) - 0.25, 0))
    found = score(rows_of(first))
    assert (found.low, found.high) == pytest.approx(stats.ttest_1samp(first.mean(1), 0).confidence_interval())


def test_viewers_meet_the_machine_on_shared_clips_by_clark_s_formula():
    random = np.random.default_rng(2)
    viewers, machine = random.binomial(1, 0.4, (6, 15)), random.binomial(1, 0.7, (1, 30))
    differences = viewers - machine[:, :15]
    f1, f2 = (stats.ttest_1samp(differences.mean(axis), 0).statistic ** 2 for axis in (1, 0))
    freedom = (f1 + f2) ** 2 / (f1**2 / 14 + f2**2 / 5)
    found = against_machine(rows_of(viewers), rows_of(machine))
    assert (found.second, found.freedom) == pytest.approx((machine[0, :15].mean(), freedom))
    assert found.p == pytest.approx(stats.f.sf(f1 * f2 / (f1 + f2), 1, freedom))


def test_with_no_true_difference_from_the_machine_few_studies_find_one():
    random, found = np.random.default_rng(3), 0
    for _ in range(200):
        ease = random.uniform(0.2, 0.8, 20)
        viewers = random.binomial(1, ease + random.uniform(-0.2, 0.2, (8, 1)))
        found += against_machine(rows_of(viewers), rows_of(random.binomial(1, ease[None]))).p < 0.05
    assert found <= 14


def test_equal_differences_get_a_sign_test_and_one_trial_gets_none():
    found = paired(rows_of(np.ones((4, 3), int)), rows_of(np.zeros((4, 3), int)))
    assert (found.test, found.p) == ("Sign test over participants", stats.binomtest(4, 4).pvalue)
    assert np.isnan(against_chance(rows_of(np.ones((1, 1), int))).p)
    assert holm([0.01, np.nan, 0.04, 0.03]) == pytest.approx([0.03, np.nan, 0.06, 0.06], nan_ok=True)


def test_always_naming_the_largest_group_is_not_above_chance():
    scorer = Scorer(groups=dict.fromkeys("CDE", "CDE"))
    answers = [(Heading("P1", "", "", "", "", said, ""), scorer.closed(said, "C", "ABCDEF")) for said in "ABCDEF"]
    found = against_chance([row for row in trial_rows(answers) if row.level == "group"])
    assert (found.first, found.second, found.p) == (0.5, 0.5, 1)


def test_table_1_follows_the_stored_answers_and_keeps_scripted_ones_apart(prepare, monkeypatch):
    monkeypatch.setattr("htkwrap.viewers.preparing.tracked_points", lambda *_: (np.full((4, 3, 2), 20.0), 50.0))
    folder = prepare({**LETTERS, "stimuli": ["shape", "full"]}, landmarks=True)
    build_report(folder.run_folder)
    assert Run(folder.run_folder).headline == "No test has any answers yet."
    # These stand in for people, to test the rows that people's answers make.
    sit(folder, "P1", "test", lambda clip, features: right(clip) if features == "full" else "C", scripted=False)
    sit(folder, "P2", "test", lambda clip, features: "D" if features == "full" else "A", scripted=False)
    sit(folder, "ROBOT", "test", right)
    scorer = read_results(folder).key.scorer(())
    shown = [(f"{letter}{take}", features) for letter in "acd" for take in (1, 2) for features in ("shape", "full")]
    tested = {clip.utterance for clip in folder.plan().clips}
    read = [right(clip) if clip in tested and features == "full" else "A" for clip, features in shown]
    answers = [scorer.closed(right(clip), answer, "ACD") for (clip, _), answer in zip(shown, read, strict=True)]
    write_machine(folder, "closed", zip(shown, answers, strict=True))
    build_report(folder.run_folder)
    assert cells(folder, "table-1", "shape_only", "shape_and_appearance", "readers", "clips") == {
        ("Human", "Word"): [0.333, 0.667, 2, 3],
        ("Human", "Regrouped"): [0.5, 0.833, 2, 3],
        (SCRIPTED, "Word"): [1, 1, 1, 3],
        (SCRIPTED, "Regrouped"): [1, 1, 1, 3],
        ("Machine", "Word"): [0.333, 0.667, 1, 6],
        ("Machine", "Regrouped"): [0.333, 0.667, 1, 6],
        ("Machine, same clips", "Word"): [0.333, 1, 1, 3],
        ("Machine, same clips", "Regrouped"): [0.333, 1, 1, 3],
    }
    against = cells(folder, "tests-machine", "viewers", "machine", "difference")
    assert against["Human. Closed test, shape and appearance, word level"] == [0.667, 1, -0.333]
    assert cells(folder, "tests-appearance", "difference", "p")["Human. Closed test, word level"] == [0.333, 0.5]
    assert Run(folder.run_folder).headline.startswith("Scripted answers")


def test_table_4_and_a_machine_scored_under_another_map(prepare):
    folder = prepare({**TRAINED, "tasks": [OPEN, CVC]})
    for phase, answers in ("pre", {"bat1": "bed", "sea1": "zzz"}), ("post", {"bat1": "pat", "sea1": "sea"}):
        sit(folder, "P1", phase, lambda clip, _: answers.get(clip, "iy"))  # noqa: B023
        if phase == "pre":
            sit(folder, "P1", "training", right)
    dictionary = {"BAT": [("b", "ae", "t")], "SEA": [("s", "iy")]}

    def report(name):
        scorer = make_scorer(ScoringSettings(map=name), dictionary, (), ["m", "d"])
        read = {"bat1": ("BAT", "m ae t d"), "sea1": ("SEA", "s iy")}
        answers = [
            ((clip, "full"), scorer.decoded([word], (), phones.split())) for clip, (word, phones) in read.items()
        ]
        write_machine(folder, "open", answers)
        return read_text(build_report(folder.run_folder)), [row["condition"] for row in table(folder, "tests-machine")]

    page, tested = report("lee")
    viewer, machine = ((who, "Shape and appearance") for who in (f"{SCRIPTED}, post-train", "Machine"))
    assert cells(folder, "table-4", "word", "phone", "viseme") == {viewer: [0.5, 0.8, 1], machine: [0.5, 0.8, 1]}
    assert cells(folder, "table-4b", "phone", "viseme") == {viewer: [0.8, 1], machine: [0.6, 0.8]}
    assert cells(folder, "table-3", "cvc_phone")[viewer] == [0.5]
    training = cells(folder, "tests-training", "after", "before")
    assert training[f"{SCRIPTED}. Open test, shape and appearance, phone level"] == [0.8, 0.2]
    assert table(folder, "unknown-words") == [{"word": "zzz", "times": "1"}] and "too low until" in page
    assert "or classes" not in page and any("viseme" in name for name in tested)
    page, tested = report("neti")
    assert "or classes at viseme level" in page and not any("viseme" in name for name in tested)
    write_machine(folder, "open", [(("bat1", "full"), Scorer(dictionary).decoded(["SEA"], (), ["s"]))])
    assert "at phone, viseme, word level" in read_text(build_report(folder.run_folder))
    assert not (folder.run_folder / "tables" / "tests-machine.csv").exists()


def test_the_machine_s_search_and_models_are_summed_over_folds(prepare):
    folder = prepare(LETTERS)
    place = "speaker,features,fold"
    search = [f"{place},states,mixtures,penalty,n,accuracy,chosen", "s,full,1,4,2,0,9,0.5,1", "s,full,2,4,2,0,9,0.7,1"]
    models = [f"{place},model,examples,stretched,states,mixtures", "s,full,1,A,5,0,4,2", "s,full,2,A,6,3,4,1"]
    for name, lines in ("search.csv", search), ("models.csv", models):
        (folder.run_folder / name).write_text("\n".join(lines))
    build_report(folder.run_folder)
    assert cells(folder, "search", "accuracy", "folds_that_chose_it") == {("s", "full"): [0.6, 2]}
    assert cells(folder, "models", "fewest_examples", "most_stretched", "fewest_mixtures") == {("s", "full"): [5, 3, 1]}
