"""What the machine's folds trained, and the settings that their search chose."""

from collections import defaultdict
from statistics import fmean

from htkwrap.report.folder import Run
from htkwrap.report.page import Block
from htkwrap.report.tables import Column, Table, number, percent


def model_blocks(run: Run) -> list[Block]:
    searched, trained = defaultdict(list), defaultdict(list)
    with run.table("search.csv") as rows:
        for row in rows:
            key = row["speaker"], row["features"], int(row["states"]), int(row["mixtures"]), float(row["penalty"])
            searched[key].append((float(row["accuracy"]), int(row["chosen"])))
    with run.table("models.csv") as rows:
        for row in rows:
            counts = [int(row[column]) for column in ("examples", "stretched", "mixtures")]
            trained[row["speaker"], row["features"], row["model"]].append(counts)
    settings = _columns("Speaker", "Features", numbers=("States", "Mixtures", "Penalty"))
    search = Table(
        "search",
        "The settings tried inside each fold's training clips. Their accuracy is not a test result.",
        [*settings, Column("Accuracy", percent), Column("Folds that chose it", number)],
        [(*key, fmean(each[0] for each in folds), sum(each[1] for each in folds)) for key, folds in searched.items()],
    )
    models = Table(
        "models",
        "Each model over the folds. Stretched examples had fewer frames than the model has states.",
        _columns("Speaker", "Features", "Model", numbers=("Fewest examples", "Most stretched", "Fewest mixtures")),
        [
            (*key, *(pick(column) for pick, column in zip((min, max, min), zip(*folds, strict=True), strict=True)))
            for key, folds in trained.items()
        ],
        folded=True,
    )
    return [table for table in (search, models) if table.rows]


def _columns(*texts: str, numbers: tuple[str, ...]) -> list[Column]:
    return [*map(Column, texts), *(Column(title, number) for title in numbers)]
