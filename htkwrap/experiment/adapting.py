"""``htkwrap train --from``: a saved recogniser, adapted to the one speaker of a corpus."""

from dataclasses import replace

from threadpoolctl import threadpool_limits

from htkwrap.corpus.records import Corpus
from htkwrap.errors import HtkwrapError
from htkwrap.experiment.fitting import Training
from htkwrap.formats.text import listed
from htkwrap.frontends.loading import with_features
from htkwrap.frontends.protocol import FrontEnd
from htkwrap.ragged import Ragged
from htkwrap.recogniser.calibration import UNCALIBRATED, calibrate
from htkwrap.recogniser.imported import Imported
from htkwrap.recogniser.new_speaker import LEAST_CLIPS, adapt
from htkwrap.recogniser.recogniser import Recogniser, naming


def check_adaptable(old: Recogniser, corpus: Corpus) -> None:
    if isinstance(old, Imported) or old.sound:
        kind = "An audio-visual" if old.sound else "An imported"
        raise HtkwrapError(f"{kind} model can't be adapted. Train the new speaker's own, or pool the speakers.")
    if len(corpus.speakers) > 1:
        names = listed([speaker.name for speaker in corpus.speakers], 30)
        raise HtkwrapError(f"The corpus has several speakers: {names}. Choose the one to adapt to with --speaker.")


def adapted_to(old: Recogniser, corpus: Corpus, front_end: FrontEnd) -> Training:
    """Clips that say a word which the recogniser doesn't know are left out."""
    corpus, phrases = with_features(corpus, front_end), set(old.vocabulary.words)
    notes, known = [f"Left out {gone.utterance}: {gone.reason}" for gone in corpus.left_out], {}
    for utterance in corpus.utterances:
        phrase = " ".join(utterance.words)
        try:
            known[utterance] = old.number(utterance.name, [phrase] if phrase in phrases else utterance.words)
        except HtkwrapError as error:
            notes.append(f"Left out {error}")
    known = {utterance: words for utterance, words in known.items() if len(words)}
    if len(known) < LEAST_CLIPS:
        problem = f"Adapting takes {LEAST_CLIPS} clips or more whose words the model knows, but there are {len(known)}."
        raise HtkwrapError("\n".join([problem, *notes[:5]]))
    clips, sentences = [old.clips.frames(utterance) for utterance in known], Ragged.of(list(known.values()))
    with threadpool_limits(1), naming([utterance.title for utterance in known]):
        found = adapt(old, clips, sentences)
        said = [[old.vocabulary.words[word] for word in sentences[row]] for row in found.rows]
        calibration = calibrate(found.held_out, [clips[row] for row in found.rows], said)
    scores = "; ".join(f"{name}, {accuracy:.1%}" for name, accuracy in found.accuracies.items())
    notes.append(f"Word accuracy in cross-validation on these clips: {scores}.")
    if calibration is None:
        notes.append(UNCALIBRATED)
    speaker = corpus.speakers[0].name
    reader = front_end.for_new_clips(old.clips, speaker)
    new = replace(found.recogniser, clips=reader, calibration=calibration, synthetic=old.synthetic or corpus.synthetic)
    return Training(new, speaker, len(known), tuple(notes), (found.method,))
