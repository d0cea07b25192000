"""HTK's lists of models, tied ones too."""

from pathlib import Path

from htkwrap.errors import HtkwrapError
from htkwrap.formats.labels import unescape
from htkwrap.formats.text import read_text

MAX_BYTES = 1 << 27


def read_model_list(path: Path) -> dict[str, str]:
    """Each logical name's physical model. A line has one name, or a logical name and then a physical one."""
    physical: dict[str, str] = {}
    for number, line in enumerate(read_text(path, MAX_BYTES).split("\n"), 1):
        if len(names := [*map(unescape, line.split())]) > 2 or line.startswith(("~", "<BEGINHMM>")):
            raise HtkwrapError(
                f"{path}, line {number}: expected a model's name, and perhaps that of the model it is tied to, but "
                f"found {line!r:.80}. Give the list that HVite is given, such as tiedlist."
            )
        if names and physical.setdefault(names[0], names[-1]) != names[-1]:
            raise HtkwrapError(f"{path}, line {number}: {names[0]} is listed twice, with different models. Keep one.")
    if not physical:
        raise HtkwrapError(f"{path}: lists no models. Give the list that HVite is given, such as tiedlist.")
    return physical
