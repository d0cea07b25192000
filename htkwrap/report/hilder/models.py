"""What the machine's folds trained, and the settings that their search chose."""

from htkwrap.experiment.run_tables import RunTables
from htkwrap.report.page import Block
from htkwrap.report.tables import Column, Table, number, percent

_SETTINGS, _MODEL = ("speaker", "features", "states", "mixtures", "penalty"), ("speaker", "features", "model")


def model_blocks(run: RunTables) -> list[Block]:
    tried = run.table("search.csv", *_SETTINGS, "accuracy", "chosen").groupby(list(_SETTINGS), sort=False)
    searched = tried.agg({"accuracy": "mean", "chosen": "sum"})
    each = run.table("models.csv", *_MODEL, "examples", "stretched", "mixtures").groupby(list(_MODEL), sort=False)
    trained = each.agg({"examples": "min", "stretched": "max", "mixtures": "min"})
    settings = _columns("Speaker", "Features", numbers=("States", "Mixtures", "Penalty"))
    search = Table(
        "search",
        "The settings tried inside each fold's training clips. Their accuracy is not a test result.",
        [*settings, Column("Accuracy", percent), Column("Folds that chose it", number)],
        list(searched.reset_index().itertuples(index=False)),
    )
    models = Table(
        "models",
        "Each model over the folds. Stretched examples had fewer frames than the model has states.",
        _columns("Speaker", "Features", "Model", numbers=("Fewest examples", "Most stretched", "Fewest mixtures")),
        list(trained.reset_index().itertuples(index=False)),
        folded=True,
    )
    return [table for table in (search, models) if table.rows]


def _columns(*texts: str, numbers: tuple[str, ...]) -> list[Column]:
    return [*map(Column, texts), *(Column(title, number) for title in numbers)]
