# Word accuracy against noise, from the lips, from the sound and from both, for one speaker of the GRID corpus
# (Cooke, Barker, Cunningham and Shao, 2006).
# Unpack that speaker's videos and word alignments beside this file, and add a dictionary such as BEEP.
study: recognition
seed: 1
corpus:
  speaker: s1
  video: s1/{utterance}.mpg
  transcripts: align/{utterance}.align
  dictionary: dictionary.txt
folds: {count: 3, test: partition}
audio:
  noise: white                 # or babble, or a sound file
grid:
  audio.snr_db: [20, 10, 5, 0, -5, -10]
  streams: [video, audio, both]
