"""What every study's page says of how the run was made and how far it got."""

from collections import Counter, defaultdict
from dataclasses import replace
from typing import Any

from htkwrap.experiment.run_tables import CHOSEN, RunTables
from htkwrap.recipe.grid import point_name
from htkwrap.recipe.presets import AUTO_KEYS
from htkwrap.recipe.shaping import as_typed
from htkwrap.recipe.studies import dotted
from htkwrap.report.gaps import find_gaps, gap_rows, in_short
from htkwrap.report.page import Block, Page, Section, counted
from htkwrap.report.tables import Column, Table, number

_STATES = {"running": "is still going or was killed", "stopped": "was stopped", "failed": "has failed jobs"}
_CAUTIONS = {
    ("model.mixture_start", "identical"): (
        "Every state's Gaussians were flat-started alike (mixture_start: identical). Re-estimation never parts "
        "them, so these are single-Gaussian models in effect. The default, stepwise, grows real mixtures."
    ),
    ("maps.from", "pooled"): (
        "The maps come from confusions on the very sentences that they are then scored on (maps.from: pooled), "
        "which may flatter them, even in a held-out gain. The default, training, keeps the two apart."
    ),
    ("decoding.bigram_from", "all"): (
        "The bigram counted the test sentences too (bigram_from: all), which inflates correctness. "
        "The default counts only each fold's training sentences."
    ),
}


def with_provenance(page: Page, run: RunTables) -> Page:
    """A study's page with the run's banners, cautions and closing sections."""
    return replace(
        page,
        banners=[*banners(run), *page.banners],
        cautions=[*page.cautions, *cautions(run)],
        sections=[
            Section("Missing results", _missing(run)),
            *page.sections,
            Section("Left out", _left_out(run)),
            Section("Settings", _settings(run)),
        ],
        marks=marks(run),
    )


def marks(run: RunTables) -> list[str]:
    """The banners in short, for figures and tables."""
    synthetic, unfinished = bool(run.manifest.get("synthetic")), run.manifest["state"] != "finished"
    return ["Synthetic data"] * synthetic + ["Unfinished run"] * unfinished


def banners(run: RunTables) -> list[str]:
    found = []
    if run.manifest.get("synthetic"):
        found.append("Synthetic data: these results say nothing about real speakers.")
    if run.manifest["state"] != "finished":
        jobs, state = run.manifest["jobs"], _STATES.get(run.manifest["state"], "did not end")
        found.append(f"Unfinished run: it {state}, with {jobs['done']:,} of {counted(jobs['total'], 'job')} done.")
        if not run.points and (gaps := find_gaps(run)):
            found[-1] += f" {in_short(gaps)}"
    return found


def cautions(run: RunTables) -> list[str]:
    """Warnings of utterances that were left out, and of settings that make the scores easy to misread."""
    found = [*_count_left_out(run), *run.manifest.get("notes", ())]
    for settings in [run.at(point).settings for point in run.points] or [run.settings]:
        single = settings.get("model.mixtures") == 1
        found += [
            text
            for (key, value), text in _CAUTIONS.items()
            if settings.get(key) == value and not (single and value == "identical")
        ]
    return list(dict.fromkeys(found))


def setting_text(value: Any) -> str:
    return "not set" if value is None else as_typed(value)


def fingerprints(run: RunTables) -> dict[str, str]:
    """The hashes of the features, transcripts and dictionary that the run read."""
    return dict(dotted(run.manifest.get("inputs", {})))


def _missing(run: RunTables) -> list[Block]:
    rows = [
        (*[point_name(point)] * bool(point), *row)
        for point in run.points or [{}]
        for row in gap_rows(find_gaps(run.at(point)))
    ]
    columns = [*map(Column, ["Point"] * bool(run.points) + ["Speaker", "Units", "Folds ended"])]
    caption = "What is missing or partial. No test or verdict rests on it. Repeat `htkwrap run` to resume."
    return [Table("missing", caption, columns, rows)] if rows else []


def _count_left_out(run: RunTables) -> list[str]:
    rows = run.rows("left-out.csv", "speaker", "utterance", "jobs")
    if not rows:
        return []
    gone = {row[:2] for row in rows if not row[2]}
    some = {row[:2] for row in rows} - gone
    total = counted(len(gone | some | set(run.rows("transcripts.csv", "speaker", "utterance"))), "utterance")
    parts = [(gone, "left out altogether"), (some, "left out of some jobs, or could not be read in them")]
    said = (f"{len(found):,} of {total} {'was' if len(found) == 1 else 'were'} {how}" for found, how in parts if found)
    return [f"{'; '.join(said)}. The section “Left out” gives the reasons."]


def _left_out(run: RunTables) -> list[Block]:
    rows = list(dict.fromkeys(run.rows("left-out.csv", "speaker", "utterance", "reason", "jobs")))
    blocks: list[Block] = ["No utterance was left out."]
    if rows:
        columns = [Column("Speaker"), Column("Utterance"), Column("Reason"), Column("Jobs")]
        total = counted(len({row[:2] for row in rows}), "utterance")
        caption = f"{total} left out, and of how many jobs."
        blocks = [Table("left-out", caption, columns, [(*row[:3], row[3] or "all") for row in rows], page_rows=200)]
    if failures := run.manifest.get("failures"):
        jobs = Counter(failure["message"] for failure in failures)
        first = {failure["message"]: failure["job"] for failure in reversed(failures)}
        columns = [Column("First job"), Column("Jobs", number), Column("Message")]
        failed = [(first[message], count, message) for message, count in jobs.items()]
        blocks.append(Table("failures", "Jobs that failed. Their scores are absent.", columns, failed, page_rows=50))
    return blocks


def chosen_values(run: RunTables) -> dict[str, Counter[str]]:
    """For each key that ``auto`` chose, how many folds had each value."""
    found = defaultdict[str, Counter[str]](Counter)
    for key, value in run.rows(CHOSEN, "key", "value"):
        found[key][value] += 1
    return dict(found)


def choices(run: RunTables) -> dict[str, str]:
    """For each key that ``auto`` chose, its values in words."""
    return {key: in_folds(values) for key, values in chosen_values(run).items()}


def _chosen(run: RunTables) -> list[Block]:
    if not (rows := [(key, values, AUTO_KEYS.get(key, "")) for key, values in choices(run).items()]):
        return []
    caption = "What preset: auto chose, from each fold's training utterances alone."
    each = run.table(CHOSEN)
    return [
        Table("chosen", caption, [*map(Column, ("Setting", "Values", "How"))], rows),
        Table(
            "chosen-by-fold",
            "The same, fold by fold.",
            [Column(name) for name in each],
            each.to_numpy().tolist(),
            folded=True,
        ),
    ]


def in_folds(values: Counter[str], noun: str = "fold") -> str:
    """As in ``3 (2 folds), 8 (1 fold)``, or just the value if every fold had it."""
    if len(values) == 1:
        return next(iter(values))
    return ", ".join(f"{value} ({counted(count, noun)})" for value, count in values.most_common())


def _settings(run: RunTables) -> list[Block]:
    def pairs(name: str, caption: str, titles: tuple[str, str], values: dict[str, Any]) -> Table:
        rows = [(key, setting_text(value)) for key, value in values.items() if value not in (None, [], {})]
        return Table(name, caption, [*map(Column, titles)], rows, folded=name != "versions")

    versions = {"engine": run.manifest["engine"], **run.manifest.get("versions", {})}
    return [
        *_chosen(run),
        pairs("versions", "Engine and versions.", ("Part", "Version"), versions),
        pairs(
            "settings",
            "The settings that had a say in the results, defaults included.",
            ("Setting", "Value"),
            run.settings,
        ),
        pairs(
            "inputs", "Fingerprints of the inputs. inputs.csv has each file's.", ("Input", "SHA-256"), fingerprints(run)
        ),
    ]
