# Hilder, Harvey and Theobald, "Comparison of human and machine-based lip-reading", section 4: monosyllabic words.
# Each value has its section of the paper, or is marked as our assumption. Bring your own recordings and labels.
study: segmented-phones
engine: htk                                   # 2. `--engine builtin` agrees closely, far sooner
preset: classic                               # the keys that are left out get the HTK tutorial's values
seed: 1                                       # assumption
corpus:
  video: data/{utterance}.mp4                 # 4.1: one speaker says 225 words
  landmarks: landmarks
  transcripts: data/words.txt                 # "utterance word" lines
  labels: data/{utterance}.lab                # 4.2: each phoneme's start and stop; or TextGrids, or an MLF
  dictionary: beep.txt                        # assumption; it says which runs of phones count as the word
  # Or, in place of video and landmarks, parameters that you have already, with the shape ones first:
  # features: data/{utterance}.htk
  # shape_columns: 8
features: {upsample: 1, deltas: 0, normalise: none}   # assumption: the paper names no processing
folds:
  count: 1                                    # 4.2: one random draw ...
  test: 60                                    # 4.2: ... of 60 words, kept out of training
  # To test the very words that viewers saw, add --set folds.file=RUN/viewers/folds.csv.
model:
  states: 3                                   # 4.2
  mixtures: 5                                 # 4.2. A phone with too few frames for five gets fewer: see models.csv
  variance_floor: 0.01                        # assumption: the HTK tutorial's
decoding:
  network: loop                               # 4.3.3: no list of allowed words
  scale: 1.0                                  # assumption: HVite's default
  penalty: 0.0                                # assumption: HVite's default
segments:
  features: [shape, full]                     # Table 4
  viterbi_rounds: 20                          # assumption: HInit, with its default
  baum_welch_rounds: 20                       # assumption: HRest, with its default
  # Insertions raise correctness and lower accuracy. This weighs them without seeing the test clips:
  # search: {penalties: [0, -10, -20, -40, -80]}
scoring:
  map: lee                                    # assumption. The paper (4.1) uses Walden et al.'s: give it as a file
viewers:                                      # for `htkwrap viewers`; docs/viewers.md adds the nonsense words
  tasks: [{task: open, draw: 60}]             # 4.2
  training: {sessions: 4}                     # 4.2
