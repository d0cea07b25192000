# A lip-reader for one speaker of the GRID corpus (Cooke, Barker, Cunningham and Shao, 2006), from video.
# Unpack that speaker's videos and word alignments beside this file, and add a dictionary such as BEEP.
# `htkwrap run` cross-validates it, and `htkwrap train` saves it for new clips.
study: recognition
preset: classic                # every setting that matters is given below
seed: 1
corpus:
  speaker: s1
  video: s1/{utterance}.mpg
  transcripts: align/{utterance}.align
  dictionary: dictionary.txt
aam:
  region: face-and-neck        # with the throat, more letters are told apart
  appearance: dct
  appearance_modes: 250
  shape_modes: 8
  resolution: 64
features: {upsample: 3, normalise: mean, deltas: 2}
lda: {context: 2, dimensions: 50}
folds: {count: 10, test: partition}
model:
  units: word-phonemes
  start_from: phonemes
  start: long-silences         # half of each clip is silent
  silence_mixtures: 32
  mixtures: 4
  passes: 7
decoding:
  grammar: |
    $command = bin | lay | place | set;
    $colour = blue | green | red | white;
    $preposition = at | by | in | with;
    $letter = a | b | c | d | e | f | g | h | i | j | k | l | m | n | o | p | q | r | s | t | u | v | x | y | z;
    $digit = zero | one | two | three | four | five | six | seven | eight | nine;
    $adverb = again | now | please | soon;
    ( $command $colour $preposition $letter $digit $adverb )
