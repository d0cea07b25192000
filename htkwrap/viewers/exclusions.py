"""The settings that say whose answers count, which both `viewers prepare` and `htkwrap run` apply."""

import sys
from typing import Any

from htkwrap.formats.text import listed
from htkwrap.recipe.viewers import ViewerSettings
from htkwrap.viewers.folder import ViewerFolder
from htkwrap.viewers.key import Key
from htkwrap.viewers.plan import participant_name


def update_who_counts(folder: ViewerFolder, settings: ViewerSettings | None) -> None:
    """Bring a prepared folder's exclusions up to date with a recipe. This needs no corpus, and leaves the design."""
    if settings is None or not folder.key_file.exists():
        return
    wanted, key = who_counts(settings), Key.load(folder.key_file)
    if changed := [f"viewers.{name}" for name, value in wanted.items() if getattr(key, name) != value]:
        with folder.preparing(wait=True):
            Key.load(folder.key_file).model_copy(update=wanted).save(folder.key_file)
        print(f"The viewers' scoring has changed ({listed(changed)}), for the stored answers too.", file=sys.stderr)


def who_counts(settings: ViewerSettings) -> dict[str, Any]:
    """The fields of a ``Key`` that choose the participants."""
    excluded = sorted(participant_name(name, "viewers.exclude") for name in settings.exclude)
    return {"exclude": tuple(excluded), "count_incomplete": settings.count_incomplete}
