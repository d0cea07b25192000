"""A corpus's own list of test or training clips, with a clip's name or path on each line."""

from dataclasses import replace
from pathlib import Path

from htkwrap.corpus.matching import match, named_entries
from htkwrap.corpus.records import Corpus, Utterance
from htkwrap.errors import HtkwrapError
from htkwrap.formats.labels import Transcript
from htkwrap.formats.names import plain_name


def listed_for_testing(corpus: Corpus, path: Path, text: str) -> set[int]:
    """The rows that the list names or, if the file's name has "train" in it, all the others.

    What follows a name on its line, such as Kaldi's path or LRS2's tag, is ignored.
    Words cut from a clip share its role.
    """
    names = {}
    for number, line in enumerate(text.split("\n"), 1):
        if (line := line.strip().strip('"')) and not line.startswith("# "):
            first = line.split()[0]
            has_spaces = plain_name(line) != line and "/" in first and plain_name(first) == first
            names[line if has_spaces else first.partition("=")[0]] = Transcript(f"{path}, line {number}", ())
    clips = [
        replace(each, name=clip) if (each.speaker, clip := each.columns.get("clip", "")) in corpus.known else each
        for each in corpus.utterances
    ]
    whole = {(clip.speaker, clip.name): clip for clip in clips}
    unchosen = sorted(corpus.known - whole.keys())
    whole |= {key: Utterance(*key, Path(key[1])) for key in unchosen}
    entries = named_entries(names, {speaker for speaker, _ in whole if speaker})
    matched = dict(zip(whole, match(list(whole.values()), entries), strict=True))
    used, excused = set(matched.values()), {name.rpartition("/")[2] for _, name in unchosen}
    if strays := [entry for entry in entries if entry not in used and plain_name(entry.name) not in excused]:
        raise HtkwrapError(
            f"{strays[0].place}: the corpus has no clip {strays[0].full_name!r:.80} ({len(strays):,} such lines). "
            "Give a clip a line, or a table with the columns utterance and role."
        )
    training = "train" in path.stem.lower()
    return {row for row, clip in enumerate(clips) if (matched[clip.speaker, clip.name] is None) == training}
