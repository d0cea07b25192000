# Hilder, Harvey and Theobald, "Comparison of human and machine-based lip-reading", section 3: the letters A to F.
# Each value has its section of the paper, or is marked as our assumption. Bring your own recordings.
study: isolated-words
engine: htk                                   # 2. `--engine builtin` agrees closely, far sooner
preset: classic                               # the keys that are left out get the HTK tutorial's values
seed: 1                                       # assumption
corpus:
  video: data/{speaker}/{utterance}.mp4       # 3.1: five speakers say each letter seven times
  landmarks: landmarks/{speaker}              # 3.1: an AAM for each speaker
  transcripts: data/{speaker}/words.txt       # "utterance letter" lines
  # Or, in place of video and landmarks, parameters that you have already, with the shape ones first:
  # features: data/{speaker}/{utterance}.htk
  # shape_columns: 8
features: {upsample: 1, deltas: 0, normalise: none}   # assumption: the paper names no processing
folds:
  leave_out: repetition                       # 3.2. A column of corpus.table, or else each letter's clips by name
model:
  speakers: pooled                            # 4: the training set held examples of all five speakers
  states: 16                                  # 3.2
  mixtures: 3                                 # 3.2
  variance_floor: 0.01                        # assumption: the HTK tutorial's
segments:
  features: [shape, full]                     # 3.2
  viterbi_rounds: 20                          # assumption: HInit, with its default
  baum_welch_rounds: 20                       # assumption: HRest, with its default
  # The paper reports the best topology that it tried. This chooses one without seeing the test clips:
  # search: {states: [4, 8, 12, 16, 20], mixtures: [1, 2, 3, 4, 5]}
scoring:
  groups: [[C, D, E]]                         # 3.3: the four-class problem
viewers:                                      # for `htkwrap viewers`, which needs the video
  tasks: [{task: closed, each: 1}]            # 3.2: one repetition of each letter by each speaker
  stimuli: [shape, full]                      # 3.1: point-lights, and the video
  repetitions: 3                              # 3.2
