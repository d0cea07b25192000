"""Runs the real HResults on sentences of strings."""

import subprocess


def write_mlf(path, sentences, suffix):
    entries = (f'"*/u{i}.{suffix}"\n' + "".join(f"{word}\n" for word in row) + ".\n" for i, row in enumerate(sentences))
    path.write_text("#!MLF!#\n" + "".join(entries))
    return path


def run_hresults(htk, folder, references, hypotheses, labels, *options):
    write_mlf(folder / "ref.mlf", references, "lab")
    write_mlf(folder / "hyp.mlf", hypotheses, "rec")
    (folder / "labels").write_text("".join(f"{label}\n" for label in labels))
    command = [htk / "HResults", *options, "-I", "ref.mlf", "labels", "hyp.mlf"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout


def random_sentences(seed, count, labels, longest):
    """Two sides. A linear congruential generator keeps recorded outputs valid under any NumPy."""

    def draw(below):
        nonlocal seed
        seed = (seed * 6364136223846793005 + 1442695040888963407) % 2**64
        return (seed >> 33) % below

    return [[[labels[draw(len(labels))] for _ in range(1 + draw(longest))] for _ in range(count)] for _ in range(2)]
