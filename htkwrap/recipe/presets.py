"""The keys that ``preset: auto`` chooses where a recipe leaves them out."""

AUTO = "auto"
WIDE = 64
"""Features with more columns than this are always reduced."""
AUTO_KEYS = {
    "aam.region": "the lower face and the neck, since the later steps pick what helps",
    "aam.appearance": "DCT coefficients, since a few labelled frames give only a few principal components",
    "aam.appearance_modes": "more than the training utterances are likely to support",
    "aam.resolution": "enough for those coefficients",
    "features.first_columns": "as many as the training frames support, where columns are in order, as video's are",
    "features.upsample": "about 60 frames a second or more, and enough frames for every state",
    "features.normalise": "the mean is removed if clips have lasting offsets that their words don't explain; "
    "for pooled speakers, half of the variance too",
    "features.deltas": "two orders, unless the features have deltas already or are too noisy to have slopes",
    "features.reduce": "as many components as the training frames support, where columns are in no known order",
    "lda": "if the training frames support it, over about 80 ms each way; for pooled speakers, only if it "
    "reads held-out training utterances better",
    "model.units": "phonemes or, if words recur, word-phonemes: whichever reads held-out training utterances better",
    "model.context": "phonemes are tried with their contexts, unless the recipe names its units",
    "model.start_from": "word-phonemes start from phonemes",
    "model.adaptive_training": "always, since each transform is shrunk by how little speech it has",
    "model.start": "long-silences if clips last much longer than their phonemes take",
    "model.align_after": "early, so that most passes have the pronunciations and pauses that were said",
    "model.realign": "always, so that no round trains on pronunciations that were not said",
    "model.mixtures": "by the training frames that a state has",
    "model.silence_mixtures": "by the training frames that are likely to be silent",
    "model.variance_floor": "higher where states have few frames",
    "model.passes": "the same for phonemes and for every map",
    "model.viseme_passes": "the same for phonemes and for every map",
    "model.discriminative_passes": "for the sound of pooled speakers in units without contexts, which gain most",
    "maps.methods": "the paper's, and likelihood, which needs only one job more to find its maps",
    "decoding.network": "one word if every training transcript is one word, and otherwise a bigram",
    "decoding.long_pauses": "for sound, in which a pause is plain",
    "decoding.tune": "the scale and the penalty that read held-out training utterances best",
    "decoding.scale": "see decoding.tune",
    "decoding.penalty": "see decoding.tune",
    "decoding.sound_weight": "the weight that reads held-out training utterances best",
}
"""Each key, and how it is chosen. Rules look only at a fold's training utterances."""
