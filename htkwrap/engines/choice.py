"""The engines by name. Each is imported only when it is chosen."""

from pathlib import Path

from htkwrap.engines.protocol import Engine
from htkwrap.recipe.recogniser import HtkSettings
from htkwrap.recipe.segments import SEGMENT_STUDIES


def make_engine(name: str, folder: Path, htk: HtkSettings) -> Engine:
    """``folder`` is where the engine may keep a job's files."""
    if name == "htk":
        from htkwrap.engines.htk.engine import HtkEngine

        return HtkEngine(folder, htk.pruning)
    from htkwrap.engines.builtin.engine import BuiltinEngine

    return BuiltinEngine()


def engine_versions(name: str, study: str = "") -> dict[str, str]:
    """The versions of the programs that an engine runs. Raises an error if one is missing."""
    if name != "htk":
        return {}
    from htkwrap.engines.htk.segments import SEGMENT_TOOLS
    from htkwrap.engines.htk.tools import TOOLS, find_tools, htk_version

    find_tools((*SEGMENT_TOOLS, "HVite") if study in SEGMENT_STUDIES else TOOLS)
    return {"HTK": htk_version()}
