"""The engines by name. Their code lies in a higher layer, and is imported only when it is chosen."""

from typing import NamedTuple


class EngineKind(NamedTuple):
    """make: its function from a job's folder and the recipe's ``htk`` section to an ``Engine``.
    versions: if it runs other programs, its function from a study to their versions, which fails if one is missing.
    """

    make: str
    versions: str | None = None


ENGINES = {
    "builtin": EngineKind("htkwrap.engines.builtin.engine:for_job"),
    "htk": EngineKind("htkwrap.engines.htk.engine:for_job", "htkwrap.engines.htk.engine:versions"),
}
