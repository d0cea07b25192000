# "Finding phonemes" on speaker 1 of the GRID corpus (Cooke, Barker, Cunningham and Shao, 2006).
# Unpack that speaker's videos and word alignments beside this file, and add a dictionary such as BEEP.
study: viseme-sweep
seed: 1
corpus:
  speaker: s1
  video: s1/{utterance}.mpg
  transcripts: align/{utterance}.align
  dictionary: dictionary.txt
folds: {count: 3, test: partition}
maps:
  sizes: all
  published: [lee, jeffers, neti, bozkurt]
