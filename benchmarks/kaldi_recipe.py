"""Kaldi's monophone, triphone and SAT stages, run by Kaldi's own scripts with the sizes of its recipe for AN4."""

import os
import re
from pathlib import Path

from benchmarks.measuring import measure

SIZES = "1800 9000"


class KaldiRecipe:
    """``tools`` has Kaldi's programs, and ``checkout`` its egs/wsj/s5 and egs/an4/s5."""

    def __init__(self, tools: Path, checkout: Path, folder: Path) -> None:
        self.folder, self.path = folder, f"{folder / 'utils'}:{tools}:{os.environ['PATH']}"
        folder.mkdir()
        for name, source in ("steps", "wsj"), ("utils", "wsj"), ("conf", "an4"):
            (folder / name).symlink_to(checkout / "egs" / source / "s5" / name)
        (folder / "path.sh").write_text("export LC_ALL=C\n")

    def prepare(self, train, test, dictionary) -> None:
        """Features and the language, which are not counted. Every word is equally likely, as in AN4's own model."""
        for name, utterances in ("train", train), ("test", test):
            own = {f"{each.speaker}-{each.name}": each for each in utterances}
            self._write(f"data/{name}/text", (f"{key} {' '.join(each.words)}" for key, each in own.items()))
            self._write(f"data/{name}/wav.scp", (f"{key} {each.source}" for key, each in own.items()))
            self._write(f"data/{name}/utt2spk", (f"{key} {each.speaker}" for key, each in own.items()))
            self._call(f"utils/fix_data_dir.sh data/{name} && steps/make_mfcc.sh --nj 1 data/{name}")
            self._call(f"steps/compute_cmvn_stats.sh data/{name}")
        entries = [f"{word} {' '.join(said)}" for word, each in dictionary.items() for said in each]
        self._write("dict/lexicon.txt", [*entries, "<UNK> SIL"])
        self._write("dict/nonsilence_phones.txt", {phone for entry in entries for phone in entry.split()[1:]})
        for name in "silence_phones", "optional_silence":
            self._write(f"dict/{name}.txt", ["SIL"])
        self._write("dict/extra_questions.txt", [])
        self._write("loop", ["0 4.66", *(f"0 0 {word} {word} 4.66" for word in dictionary)])
        self._call("utils/prepare_lang.sh dict '<UNK>' scratch lang")
        self._call("fstcompile --isymbols=lang/words.txt --osymbols=lang/words.txt loop | fstarcsort > lang/G.fst")

    def stages(self):
        """Each stage's name, its CPU seconds of training and of decoding, and its best word error rate."""
        scripts = {
            "mono": "train_mono.sh",
            "tri1": "train_deltas.sh",
            "tri2": "train_lda_mllt.sh",
            "tri3": "train_sat.sh",
        }
        before = ""
        for name, script in scripts.items():
            command = f"steps/{script} --nj 1 data/train lang {name}"
            if before:
                command = f"steps/align_si.sh --nj 1 data/train lang {before} {before}-ali"
                command += f" && steps/{script} {SIZES} data/train lang {before}-ali {name}"
            decode = "decode_fmllr.sh" if name == "tri3" else "decode.sh"
            training = self._call(command)
            decoding = self._call(
                f"utils/mkgraph.sh lang {name} {name}/graph && steps/{decode} --config conf/decode.config --nj 1 "
                f"--skip-scoring true {name}/graph data/test {name}/decode"
            )
            self._call(f"steps/scoring/score_kaldi_wer.sh --stats false data/test {name}/graph {name}/decode")
            best = (self.folder / name / "decode/scoring_kaldi/best_wer").read_text()
            yield name, training, decoding, float(re.search(r"WER (\S+)", best)[1])
            before = name

    def _write(self, name: str, lines) -> None:
        (path := self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(f"{line}\n" for line in sorted(lines)))

    def _call(self, command: str) -> float:
        settings = {"PATH": self.path, "LC_ALL": "C", "OPENBLAS_NUM_THREADS": "1"}
        return measure(["bash", "-c", command], cwd=self.folder, env=settings).cpu_seconds
