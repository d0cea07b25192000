# Bear, Harvey and Lan, "Finding phonemes: improving machine lip-reading", as the paper describes it.
# Each value has its section of the paper, or is marked as our assumption. Bring your own features and BEEP.
# Paths are relative to this file. Leave out {speaker} if there is one speaker.
study: viseme-sweep                           # section 3: the three steps
engine: htk                                   # 3.1. `--engine builtin` agrees closely, far sooner
preset: classic                               # the keys that are left out get the HTK tutorial's values
seed: 1                                       # assumption
corpus:
  features: data/{speaker}/{utterance}.htk    # 2: 12 speakers, 200 sentences each, AAM shape and appearance
  transcripts: data/{speaker}/words.mlf
  dictionary: beep.txt                        # 2: BEEP
  frame_rate: 60                              # assumption; only for formats that carry none
features:
  upsample: 1                                 # assumption: the paper names no processing of the AAM parameters
  deltas: 0                                   # assumption
  normalise: none                             # assumption
folds:
  count: 10                                   # 3.1: ten folds, with replacement
  test: 20                                    # 3.1
model:
  states: 3                                   # 3.1
  mixtures: 5                                 # 3.1
  mixture_start: identical                    # 3.1: a flat start from five components, which then stay alike
  passes: 11                                  # 3.1
  viseme_passes: 16                           # 3.3
  align_after: 7                              # 3.1 and 3.3
  variance_floor: 0.01                        # assumption: the HTK tutorial's
decoding:
  network: bigram                             # 3.1 and 3.3
  bigram_from: training                       # assumption
  scale: 1.0                                  # 3.3; assumed for step one too
  penalty: 0.5                                # 3.3; assumed to be HVite's -p, which is added
maps:
  from: pooled                                # 3.2: the ten test folds' confusions are summed
  sizes: all                                  # 3.2
