"""The engines by name. Each is imported only when it is chosen."""

from pathlib import Path

from htkwrap.engines.protocol import Engine
from htkwrap.recipe.recogniser import HtkSettings


def make_engine(name: str = "builtin", folder: Path = Path(), htk: HtkSettings | None = None) -> Engine:
    """``folder`` is where the engine may keep a job's files."""
    if name == "htk":
        from htkwrap.engines.htk.engine import HtkEngine

        return HtkEngine(folder, (htk or HtkSettings()).pruning)
    from htkwrap.engines.builtin.engine import BuiltinEngine

    return BuiltinEngine()


def engine_versions(name: str, study: str) -> dict[str, str]:
    """The versions of the programs that an engine runs for a study. Raises an error if one doesn't work."""
    if name != "htk":
        return {}
    from htkwrap.engines.htk.engine import versions

    return versions(study)
