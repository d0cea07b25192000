"""Which names in two files stand for the same utterance."""

import re
from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache
from unicodedata import normalize

_CLIP_SUFFIX = re.compile(
    r"\.(?:htk|mfc|mfcc|fea|plp|np[yz]|mat|csv|wav|sph|flac|mp3|ogg|m4a|mp4|mpg|mov|avi|mkv|webm|lab|rec)$", re.I
)


def plain_name(name: str) -> str:
    """A name or a path without a clip's suffix, and with its accents joined to their letters, as macOS's are not."""
    return _CLIP_SUFFIX.sub("", normalize("NFC", name).replace("\\", "/")).removeprefix("./")


def is_wildcard(name: str) -> bool:
    return "*" in name or "?" in name


def fits(pattern: str, name: str) -> bool:
    """Whether a name, or its end after any folder, fits an MLF's pattern with ``*`` and ``?``."""
    return _regex(pattern).fullmatch(name) is not None


@lru_cache(maxsize=1 << 16)
def _regex(pattern: str) -> re.Pattern[str]:
    first, *others = (re.escape(part).replace(r"\?", ".") for part in pattern.split("*"))
    middle = "".join(f"(?>.*?{part})" for part in others[:-1])
    return re.compile(f"(?:.*/)?{first}{middle}" + (f".*{others[-1]}" if others else ""))


def numbered_alike(one: str, other: str) -> bool:
    """Whether two names differ only in their numbers, as those of two speakers often do."""
    return re.sub(r"\d+", "0", one) == re.sub(r"\d+", "0", other)


def in_other_folders(one: str, other: str) -> bool:
    """Whether both names have a folder, and the nearest ones differ."""
    both = one != other and "/" in one and "/" in other and not is_wildcard(other)
    return both and _parts(one)[-2] != _parts(other)[-2]


def match_names(names: Iterable[str], among: Collection[str], paths: bool = True) -> dict[str, str]:
    """For each name that has one, the name of ``among`` with the same last part and most folders in common.

    ``data/s1/u1`` matches ``u1``, ``s1/u1`` or ``s1_u1``, but never ``s2/u1``. Names that are ``paths`` may lie under
    different roots, as ``rec/u1`` and ``lab/u1`` do. A name that two match equally well has no match.
    """
    matches = {name: name if name in among else "" for name in names}
    if all(matches.values()):
        return matches
    owners: dict[str, list[str]] = {}
    for other in among:
        for tail in _tails(other):
            owners.setdefault(tail, []).append(other)
    wildcards = [other for other in among if paths and is_wildcard(other)]
    ours, theirs = ({folder for name in side for folder in _parts(name)[:-1]} for side in (matches, among))

    def agree(name: str, other: str) -> bool:
        if not {*_joined(name)}.isdisjoint(_parts(other)[-1:]) or not {*_joined(other)}.isdisjoint(_parts(name)[-1:]):
            return True
        differing = [(a, b) for a, b in zip(_parts(name)[::-1], _parts(other)[::-1], strict=False) if a != b]
        shared = _parts(name)[-2:] == _parts(other)[-2:]
        return all(
            paths and a not in theirs and b not in ours and (shared or not numbered_alike(a, b))
            for a, b in differing[:1]
        )

    def match(name: str) -> str:
        for tail in _tails(name):
            if found := [other for other in owners.get(tail, ()) if agree(name, other)]:
                found = [other for other in found if "/".join(_parts(other)) == tail] or found
                return found[0] if len(found) == 1 else ""
        return next((pattern for pattern in wildcards if fits(pattern, name)), "")

    return {name: found for name, known in matches.items() if (found := known or match(name))}


@lru_cache(maxsize=1 << 16)
def _parts(name: str) -> list[str]:
    """A name's folders and its last part. Spaces become underscores, as in the ids that ``transcribe`` writes."""
    return plain_name(name).replace(" ", "_").split("/")


def _joined(name: str) -> list[str]:
    """``s1/u1`` as ``s1_u1`` and ``s1-u1``."""
    return [mark.join(_parts(name)[-2:]) for mark in "_-"] if len(_parts(name)) > 1 else []


def _tails(name: str) -> Iterator[str]:
    """The ways to shorten a name, from the longest to its last part alone."""
    parts = _parts(name)
    yield from ("/".join(parts[start:]) for start in range(len(parts) - 1))
    yield from _joined(name)
    yield parts[-1]
