"""The page of isolated words, segmented phones and viewer tests."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from htkwrap.evaluation.bootstrap import ALPHA
from htkwrap.experiment.run_tables import RunTables
from htkwrap.formats.text import listed
from htkwrap.report.figures import BLUE, GREY, ORANGE, Figure, legend_below
from htkwrap.report.gaps import find_gaps
from htkwrap.report.hilder.models import model_blocks
from htkwrap.report.hilder.tables import (
    Test,
    described,
    differences,
    in_sentence,
    paper_tables,
    run_tests,
    tables_of_tests,
)
from htkwrap.report.hilder.trials import (
    HUMAN,
    LEVELS,
    MACHINE,
    PHASES,
    SCRIPTED,
    TASKS,
    Condition,
    Trials,
    read_trials,
)
from htkwrap.report.page import Block, Choice, Page, Section, counted, fragment
from htkwrap.report.provenance import choices
from htkwrap.report.scores import FIRST_LEVEL
from htkwrap.report.tables import Column, Table, number, percent, points, shown
from htkwrap.viewers.results import Results

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

_MOST_CONFUSED = 50  # classes in a confusion table
_MOST_DETAILS = 8


def page(run: RunTables) -> Page:
    trials = replace(
        read_trials(run),
        unseen=run.unseen_speakers,
        crops=run.crop_features,
        streams=run.streams,
        partial=bool(find_gaps(run)),
    )
    tests, viewers = run_tests(trials), trials.viewers
    readers = {condition.readers for condition in trials.rows}
    who = " and ".join(each for each in (HUMAN, MACHINE) if each in readers)
    title = f"{who} {'lip-reading' if trials.streams == 'video' else 'recognition'}".strip().capitalize()
    method = {"tasks": {each.task for each in trials.rows}, "unseen": trials.unseen, "choices": choices(run)}
    sections = [
        *(Section(name, tables) for name, tables in paper_tables(trials).items()),
        Section("Scores", [*(_figure(trials, task) for task in TASKS if trials.conditions(task)), *_speakers(trials)]),
        Section("Tests", list(tables_of_tests(tests))),
        Section("Confusions", _confusions(trials)),
        Section("Models", model_blocks(run)),
        Section("Participants", _participants(trials, viewers) if viewers else []),
        Section("Method", [fragment("report/hilder-method.html.j2", **method)]),
    ]
    banners = [f"Scripted answers: rows marked “{SCRIPTED}” say nothing about people."] * (SCRIPTED in readers)
    return Page(
        title,
        _finding(trials),
        sections,
        _details(tests),
        list(_cautions(trials, tests)),
        banners,
        differences=lambda: differences(tests),
    )


def _finding(trials: Trials) -> str:
    for task, level in FIRST_LEVEL.items():
        scores = defaultdict(list)
        for each in trials.conditions(task):
            if each.level == level:
                correct, accuracy = (trials.score(trials.rows[each], accuracy=net) for net in (False, True))
                notes = [f"accuracy {percent(accuracy.value)}%"]
                if trials.unseen and each.readers == MACHINE and not np.isnan(correct.low):
                    notes.insert(0, f"95% interval {percent(correct.low)} to {percent(correct.high)}")
                features = in_sentence(trials.features(each))
                scores[each.who].append(f"{percent(correct.value)}% from {features} ({'; '.join(notes)})")
        if scores:
            readers = " ".join(f"{who}: {', '.join(found)}." for who, found in scores.items())
            return f"{TASKS[task]}, {level}s correct{' so far' * trials.partial}. {readers}"
    if trials.viewers and trials.viewers.incomplete:
        return "Nobody has completed a test yet."
    return "No test has any answers yet."


def _details(tests: Sequence[Test]) -> list[str]:
    subjects = {
        "training": "{readers}: training changed the score by",
        "machine": "{who}: the difference from the machine, on the same clips, is",
        "appearance": "{who}: adding appearance to shape changed the score by",
    }
    return [
        f"{subjects[test.kind].format(who=test.condition.who, readers=test.condition.readers)} "
        f"{_verdict(test)}. {described(test)}."
        for test in tests
        if test.kind in subjects
        and test.condition.level == FIRST_LEVEL[test.condition.task]
        and test.condition.phase != "pre"
    ][:_MOST_DETAILS]


def _verdict(test: Test) -> str:
    """A difference in correctness is significant only if that in accuracy is too, and in the same direction."""
    first, second = test.contrast.difference, (test.accuracy or test).contrast.difference
    text = f"{shown(first, points)} points"
    if test.accuracy:
        text += f" in correctness and {shown(second, points)} in accuracy"
    passed = [each.corrected < ALPHA for each in (test, test.accuracy or test)]
    if all(passed) and first.value * second.value > 0:
        return f"{text}, which is significant"
    return f"{text}, which {'is no finding, as the two do not agree' if any(passed) else 'is not significant'}"


def _cautions(trials: Trials, tests: Sequence[Test]) -> Iterator[str]:
    if not (viewers := trials.viewers):
        return
    if partial := {name for name, _ in viewers.incomplete}:
        yield (
            f"{counted(len(partial), 'participant')} did not complete every phase of a comparison: {listed(partial)}. "
            f"Their answers in it {_fate(viewers)}; see Participants, and the setting viewers.count_incomplete."
        )
    if cut := [answer for answer in viewers.cut_short() if answer.participant not in viewers.key.exclude]:
        yield (
            f"{counted(len(cut), 'answer')}, from {listed({answer.participant for answer in cut})}, followed a play "
            "that was interrupted. Such answers are scored like any other, and `htkwrap viewers export` marks them."
        )
    if trials.misstated:
        yield f"The viewers' tests differ from the recipe on this page. For them, {'; '.join(trials.misstated)}."
    if (margin := viewers.plan.margin_seconds) and any(clip.span_seconds for clip in viewers.plan.clips):
        yield f"Viewers saw up to {margin:g} s more at each end of a clip than the machine gets (viewers.margin)."
    if absent := set(viewers.key.exclude) - {answer.participant for answer in viewers.answers}:
        yield f"viewers.exclude names {listed(absent)}, but no such participant has answered. Check the spelling."
    if viewers.unknown:
        yield (
            f"The dictionary lacks {counted(len(viewers.unknown), 'word')} that viewers typed "
            f"{counted(viewers.unknown.total(), 'time')}. Such words, listed under Participants, give no phones, so "
            "viewers' phone and viseme scores are too low until they are added."
        )
    if trials.unlike:
        yield (
            f"The machine and the viewers have different transcripts or classes at {listed(trials.unlike)} level, "
            "so they are not tested against each other there. Repeat `htkwrap run` and `htkwrap viewers prepare` "
            "with one recipe."
        )
    for task in "closed", "open":
        sides = {each.readers == MACHINE for each in trials.conditions(task)}
        if len(sides) == 2 and not any(test.kind == "machine" and test.condition.task == task for test in tests):
            yield (
                f"In the {task} test, the machine and the viewers read no clip in the same form, so they are not "
                "tested against each other. Set `folds.file` to viewers/folds.csv to test the machine on their clips."
            )


def _fate(viewers: Results) -> str:
    return "count all the same" if viewers.key.count_incomplete else "are left out of the group scores and tests"


def _figure(trials: Trials, task: str) -> Figure:
    conditions = [each for each in trials.conditions(task) if each.level == FIRST_LEVEL[task]]
    names = list(dict.fromkeys(each.who for each in conditions))
    feature_sets = {name: [each.features for each in conditions if each.who == name] for name in names}

    def draw(canvas: "Canvas") -> None:
        axes, legend = canvas.subplots(), {}
        for each in conditions:
            found, own = trials.score(trials.rows[each]), list(_own_scores(trials, each).values())
            at = names.index(each.who) + 0.36 * (
                feature_sets[each.who].index(each.features) - (len(feature_sets[each.who]) - 1) / 2
            )
            colour, marker = {"shape": (ORANGE, "s"), "full": (BLUE, "o")}[each.features]
            if len(own) > 1:
                spread = at + np.linspace(-0.1, 0.1, len(own))
                axes.plot(100 * np.array(own), spread, marker, color=colour, alpha=0.3, ms=2.5, mew=0, clip_on=False)
            axes.plot([100 * found.low, 100 * found.high], [at, at], color=colour)
            (legend[trials.features(each)],) = axes.plot(
                100 * found.value, at, marker, color=colour, ms=5, clip_on=False
            )
        if len(chances := {trials.rows[each][0].chance for each in conditions}) == 1 and (chance := chances.pop()):
            legend["Chance"] = axes.axvline(100 * chance, color=GREY, ls="--", lw=0.8)
        axes.set(xlim=(0, 100), ylim=(len(names) - 0.5, -0.5), xlabel=f"{LEVELS[FIRST_LEVEL[task]]}s correct (%)")
        axes.set_yticks(range(len(names)), names)
        axes.grid(axis="x")
        legend_below(canvas, legend)

    caption = f"{TASKS[task]}: means with 95% intervals.{' Faint marks are participants.' * (names != [MACHINE])}"
    return Figure(f"scores-{task}", caption, draw, height_inches=0.9 + 0.45 * len(names))


def _own_scores(trials: Trials, condition: Condition, of: str = "reader") -> dict[str, float]:
    hits, n = Counter[str](), Counter[str]()
    for row in trials.rows[condition]:
        hits[getattr(row, of)] += row.hits
        n[getattr(row, of)] += row.n
    return {name: hits[name] / count for name, count in sorted(n.items())}


def _score_table(name: str, caption: str, trials: Trials, conditions: Sequence[Condition], of: str) -> Table:
    rows = [
        (owner, each.who, TASKS[each.task], trials.features(each), LEVELS[each.level], value)
        for each in conditions
        for owner, value in _own_scores(trials, each, of).items()
    ]
    titles = "Speaker" if of == "speaker" else "Participant", "Reader", "Task", "Features", "Level"
    return Table(name, caption, [*map(Column, titles), Column("Correct", percent)], rows, folded=True)


def _speakers(trials: Trials) -> list[Table]:
    table = _score_table("speaker-scores", "Scores on each speaker.", trials, trials.conditions(*TASKS), "speaker")
    return [table] if len({row[0] for row in table.rows}) > 1 else []


def _confusions(trials: Trials) -> list[Block]:
    tables: dict[str, Figure | Table] = {}
    for each in trials.conditions("closed", "vcv", "cvc"):
        counts = Counter((row.reference, row.answer) for row in trials.rows[each])
        said, read = sorted({pair[0] for pair in counts}), sorted({name for pair in counts for name in pair})
        if each.level == FIRST_LEVEL[each.task] and len(read) <= _MOST_CONFUSED:
            title = f"{TASKS[each.task]}: {each.who}, {in_sentence(trials.features(each))}"
            columns = [Column("Said"), *(Column(name or "No answer", number) for name in read)]
            rows = [(true, *(counts[true, name] for name in read)) for true in said]
            name = f"confusions-{each.task}-{each.readers.split()[0].lower()}-{each.phase}-{each.features}"
            tables[title] = Table(name, f"{title}. Answers are along the top.", columns, rows)
    return [Choice("Condition", tables)] if tables else []


def _participants(trials: Trials, viewers: Results) -> list[Block]:
    plan = viewers.plan
    columns = [Column(f"{PHASES[phase]}, of {plan.length(phase)}", number) for phase in plan.phases]
    rows = [(name, remark, *counts) for name, remark, counts in viewers.progress()]
    if not rows:
        return ["No viewer has answered yet."]
    everyone, caption = replace(trials, rows=trials.everyone), "Each participant's scores, training included."
    blocks: list[Block] = [
        Table("participants", "Answers stored so far.", [Column("Participant"), Column("Remark"), *columns], rows),
        _score_table("participant-scores", caption, everyone, list(everyone.rows), "reader"),
    ]
    if viewers.incomplete:
        columns = [*map(Column, ("Participant", "Test", "Not completed"))]
        lacking = [(name, PHASES[phase], reason) for (name, phase), reason in viewers.incomplete.items()]
        caption = f"Tests of incomplete participants, which {_fate(viewers)}."
        blocks.append(Table("incomplete", caption, columns, lacking))
    if plan.left_out:
        columns = [*map(Column, ("Speaker", "Utterance", "Reason"))]
        blocks.append(Table("clips-not-shown", "Clips that viewers could not be shown.", columns, plan.left_out))
    if viewers.unknown:
        caption = "Typed words that the dictionary lacks. Add them to one, and repeat `htkwrap viewers prepare`."
        columns = [Column("Word"), Column("Times", number)]
        blocks.append(Table("unknown-words", caption, columns, viewers.unknown.most_common(), page_rows=100))
    return blocks
