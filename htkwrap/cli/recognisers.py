"""``htkwrap train``, ``transcribe``, ``align`` and ``times``: training and using one recogniser."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

import htkwrap
from htkwrap.cli.options import PATH, engine_option, force_option, jobs_option, recipe_argument, set_option
from htkwrap.errors import HtkwrapError
from htkwrap.formats.text import files_read

_READS = {"features": "", "video": "video, or ", "crops": "pictures of the mouth, or ", "audio": "sound, or "}
_model_argument = click.argument("model", type=PATH)
_clips_argument = click.argument("clips", type=PATH, nargs=-1, required=True)
_format_option = click.option(
    "--format",
    "formats",
    type=click.Choice(["textgrid", "mlf", "ctm", "srt", "vtt"], case_sensitive=False),
    multiple=True,
    help="What to write in the folder. May be repeated.  [default: all]",
)
_audio_option = click.option(
    "--audio", help="For an audio-visual model: the clips' sound files, as a pattern with {utterance}."
)
_rate_option = click.option(
    "--frame-rate",
    type=click.FloatRange(1, 10_000),
    help="Frames a second of feature files that carry none.  [default: the model's]",
)


@click.command()
@recipe_argument
@click.option("--out", "-o", type=PATH, required=True, help="The model file.")
@click.option("--speaker", help="The speaker to train on, if the corpus has several.")
@click.option("--from", "adapt_from", type=PATH, help="A saved lip-reader, to adapt to the recipe's speaker.")
@click.option("--mmf", type=PATH, help="Also write the HMMs to this file, as an HTK MMF, with any tied list beside it.")
@click.option("--cache", type=PATH, help="A run folder or a new one, in which the videos' tracking is kept and reused.")
@engine_option
@jobs_option
@set_option
@force_option
def train(recipe: Path, out: Path, overrides: tuple[str, ...], **options: Any) -> None:
    """Train a lip-reader on all of a speaker's utterances, and save it in one file."""
    training = htkwrap.train(recipe, out, overrides, **options)
    for note in training.notes:
        click.echo(note, err=True)
    if training.chosen:
        click.echo(f"Chosen: {'; '.join(training.chosen)}")
    for file in training.files:
        click.echo(f"Wrote {file}")
    reader = training.reader
    click.echo(
        f"Wrote {out}: {len(reader.vocabulary.words):,} words, from {training.utterances:,} "
        f"{'synthetic ' * reader.synthetic}utterances of {training.speaker}. It reads "
        f"{_READS[reader.clips.kind]}{reader.clips.columns} features a frame."
    )


@click.command()
@_model_argument
@_clips_argument
@_rate_option
@_audio_option
@click.option("--confidence", is_flag=True, help="Put each word's chance of being right after it, as in BLUE(0.98).")
def transcribe(
    model: Path, clips: tuple[Path, ...], frame_rate: float | None, audio: str | None, confidence: bool
) -> None:
    """Print an "id words" line for each of CLIPS: videos, sound files, feature files or folders of them.

    A doubtful clip is named on standard error. One with no speech has no words.
    """
    from htkwrap.corpus.clip_files import clip_ids, find_clips

    reader, faults = htkwrap.load_model(model), _Faults()
    if confidence and reader.calibration is None:
        raise HtkwrapError(f"{model}: has no confidences. Train it again, on 20 utterances or more.")
    ids = clip_ids(found := find_clips(clips, reader.clips.hears))
    for clip in found:
        with faults.noted():
            reading = reader.read(_with_audio(reader, clip, audio, frame_rate), frame_rate, confidences=confidence)
            sure = [f"({chance:.2f})" for chance in reading.confidences] or [""] * len(reading.words)
            click.echo(" ".join([ids[clip], *map(str.__add__, reading.words, sure)]))
            _name_doubtful(clip, reading.doubt)
    faults.exit()


@click.command()
@_model_argument
@_clips_argument
@click.option("--text", help="The words of the clips.")
@click.option("--transcripts", type=PATH, help='An MLF, "id words" lines, or a pattern with {utterance}.')
@click.option("--out", "-o", type=PATH, help="A folder, or a .TextGrid, .mlf, .ctm, .srt or .vtt file.")
@_format_option
@force_option
@_rate_option
@_audio_option
def align(
    model: Path,
    clips: tuple[Path, ...],
    text: str | None,
    transcripts: Path | None,
    out: Path | None,
    formats: tuple[str, ...],
    force: bool,
    frame_rate: float | None,
    audio: str | None,
) -> None:
    """Find when each word and phone of CLIPS is said: those given, or else those that the model reads.

    Without --out, print a line for each word: id, start and end in seconds, word and log-likelihood.
    """
    from htkwrap.corpus.clip_files import clip_ids, find_clips, find_transcripts
    from htkwrap.formats.alignment_files import AlignmentFiles

    if text is not None and transcripts:
        raise HtkwrapError("--text and --transcripts can't be used together. Keep one.")
    if formats and not out:
        raise HtkwrapError("--format needs a folder to write to. Add --out.")
    reader, faults = htkwrap.load_model(model), _Faults()
    found = find_clips(clips, reader.clips.hears)
    with files_read() as inputs:
        entries = find_transcripts(found, transcripts) if transcripts else [None] * len(found)
    inputs |= {model, *(entry.content for entry in entries if entry and isinstance(entry.content, Path))}
    files = AlignmentFiles.plan(out, formats, [clip.stem for clip in found], force, [*found, *inputs]) if out else None
    alignments, ids = [], clip_ids(found)
    for clip, entry in zip(found, entries, strict=True):
        with faults.noted():
            if transcripts and not entry:
                raise HtkwrapError(f"{clip}: has no transcript in {transcripts}.")
            given = _with_audio(reader, clip, audio, frame_rate)
            alignments.append(timed := reader.align(given, entry.read().words if entry else text, frame_rate))
            _name_doubtful(clip, timed.doubt)
            if not files:
                for word, score in zip(timed.words, timed.word_scores, strict=True):
                    click.echo(f"{ids[clip]} {word.start_seconds:.3f} {word.end_seconds:.3f} {word.name} {score:.2f}")
    if files and alignments:
        files.write(alignments)
        click.echo(f"Aligned {len(alignments):,} of {len(found):,} clips: {out}")
    faults.exit()


@click.command()
@recipe_argument
@click.option("--out", "-o", type=PATH, required=True, help="A folder, or a .mlf or .ctm file.")
@_format_option
@jobs_option
@set_option
@force_option
def times(recipe: Path, out: Path, overrides: tuple[str, ...], **options: Any) -> None:
    """Find when each word and phone of a corpus is said, by models that are trained on its own sound."""
    found = htkwrap.times(recipe, out, overrides, **options)
    reasons = {place: own for place, own in found.items() if isinstance(own, str)}
    for (speaker, name), reason in reasons.items():
        click.echo(f"Left out {speaker}/{name}: {reason}", err=True)
    click.echo(f"Aligned {len(found) - len(reasons):,} of {len(found):,} utterances: {out}")


class _Faults:
    """An unusable clip is named, and the others go on."""

    count = 0

    @contextmanager
    def noted(self) -> Iterator[None]:
        try:
            yield
        except HtkwrapError as error:
            self.count += 1
            click.echo(f"Skipped {error}", err=True)

    def exit(self) -> None:
        if self.count:
            sys.exit(1)


def _with_audio(reader: Any, clip: Path, pattern: str | None, frame_rate: float | None) -> Any:
    return reader.with_sound(clip, pattern.replace("{utterance}", clip.stem), frame_rate) if pattern else clip


def _name_doubtful(clip: Path, doubt: str) -> None:
    if doubt:
        click.echo(f"Doubtful {clip}: {doubt}.", err=True)


COMMANDS = (train, transcribe, align, times)
