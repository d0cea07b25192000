"""What every study's page says of how the run was made and how far it got."""

from collections import Counter, defaultdict
from dataclasses import replace
from typing import Any

from htkwrap.experiment.run_tables import CHOSEN, RunTables
from htkwrap.recipe.presets import AUTO_KEYS
from htkwrap.recipe.shaping import as_typed
from htkwrap.recipe.studies import dotted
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
        sections=[*page.sections, Section("Left out", _left_out(run)), Section("Settings", _settings(run))],
        synthetic=bool(run.manifest.get("synthetic")),
    )


def banners(run: RunTables) -> list[str]:
    found = []
    if run.manifest.get("synthetic"):
        found.append("Synthetic data: these results say nothing about real speakers.")
    if run.manifest["state"] != "finished":
        jobs, state = run.manifest["jobs"], _STATES.get(run.manifest["state"], "did not end")
        found.append(f"Unfinished run: it {state}, with {jobs['done']:,} of {counted(jobs['total'], 'job')} done.")
    return found


def cautions(run: RunTables) -> list[str]:
    """What the settings that are easily misread mean, where they had any effect."""
    found = [*run.manifest.get("notes", ())]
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
    """The hashes of what the run made of its inputs."""
    return dict(dotted(run.manifest.get("inputs", {})))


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


def _chosen(run: RunTables) -> list[Block]:
    if not (chosen := chosen_values(run)):
        return []
    rows = [(key, in_folds(values), AUTO_KEYS.get(key, "")) for key, values in chosen.items()]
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


def in_folds(values: Counter[str]) -> str:
    """As in ``3 (2 folds), 8 (1 fold)``, or just the value if every fold had it."""
    if len(values) == 1:
        return next(iter(values))
    return ", ".join(f"{value} ({counted(count, 'fold')})" for value, count in values.most_common())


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
