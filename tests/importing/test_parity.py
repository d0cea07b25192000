"""Imported models give HVite's words, times and scores."""

import re
import shutil

import numpy as np
import pytest

import htkwrap
from htkwrap.formats.features import read_features
from htkwrap.frontends.parameter_kinds import KindReader
from htkwrap.hmm.model_files import read_models, write_models
from tests.importing.recording import (
    KIND,
    SAID,
    SEARCHES,
    SYSTEM,
    assert_same,
    hvite,
    read_output,
    spoken,
    write_features,
)
from tests.importing.tutorial import run


def imported(search, folder=SYSTEM, out=None, mmfs=("macros", "hmmdefs")):
    dictionary, network, scale, penalty = SEARCHES[search]
    files = (folder / name for name in ("tiedlist", dictionary, network))
    return htkwrap.import_models([folder / name for name in mmfs], *files, out, scale=scale, penalty=penalty)


def assert_reads_as(reader, output, search):
    assert output.keys() == SAID.keys()
    for name, lines in output.items():
        found = reader.align(SYSTEM / f"{name}.fea", SAID[name] if search == "forced" else None)
        assert_same(found.words, found.word_scores, spoken(lines))


@pytest.mark.parametrize("search", SEARCHES)
def test_words_times_and_scores(search, tmp_path):
    imported(search, out=tmp_path / "model")
    reader, output = htkwrap.load_model(tmp_path / "model"), read_output(SYSTEM / f"{search}.mlf")
    assert_reads_as(reader, output, search)
    clips, words = [SYSTEM / f"{name}.fea" for name in SAID], [tuple(w[2] for w in spoken(output[u])) for u in SAID]
    assert search == "forced" or reader.decode(clips) == [*map(reader.transcribe, clips)] == words


def test_phones():
    reader = imported("forced")
    for name, lines in read_output(SYSTEM / "phones.mlf").items():
        found = reader.align(SYSTEM / f"{name}.fea", SAID[name])
        centres = [(start, end, re.sub(r".*-|\+.*", "", model), score) for start, end, model, score in lines]
        assert_same(found.phones, found.phone_scores, centres)


def test_the_system_has_tied_models_states_and_transitions():
    assert any(" " in line for line in (SYSTEM / "tiedlist").read_text().splitlines())
    assert all(macro in (SYSTEM / "macros").read_text() + (SYSTEM / "hmmdefs").read_text() for macro in ("~s", "~t"))


def test_binary_models_with_a_shared_variance(htk, tmp_path):
    folder = shutil.copytree(SYSTEM, tmp_path / "system")
    (folder / "tie.hed").write_text("TI grand {*.state[2-4].mix[1-2].cov}\n")
    run(htk, folder, "HHEd -B -H macros -H hmmdefs -w binary tie.hed tiedlist")
    hvite(htk, folder, "bigram", "out.mlf", models="-H binary")
    assert_reads_as(imported("bigram", folder, mmfs=["binary"]), read_output(folder / "out.mlf"), "bigram")


@pytest.mark.parametrize("dropped", [r"a-i\+m|b\+i", r".*\+.*"])
def test_lists_that_lack_some_contexts(htk, tmp_path, dropped):
    """Monophones stand in for a few triphones, or for the ends of words in a list of biphones."""
    folder = shutil.copytree(SYSTEM, tmp_path / "system")
    tied = {line.split()[0]: line.split()[-1] for line in (SYSTEM / "tiedlist").read_text().splitlines()}
    new = {name: f"M{number}" for number, name in enumerate(sorted(set(tied.values()) - {"sil", "sp"}))}
    models = re.sub(r'~h "(.*)"', lambda found: f'~h "{new.get(found[1], found[1])}"', (SYSTEM / "hmmdefs").read_text())
    (folder / "hmmdefs").write_text(models)
    names = {re.sub(r".*-|\+.*", "", name): own for name, own in tied.items()}
    names |= {name: own for name, own in tied.items() if not re.fullmatch(dropped, name)}
    (folder / "tiedlist").write_text("".join(f"{name} {new.get(own, '')}\n" for name, own in names.items()))
    hvite(htk, folder, "forced", "out.mlf")
    assert_reads_as(imported("forced", folder), read_output(folder / "out.mlf"), "forced")


def test_hvite_reads_the_tied_states_that_we_write(htk, tmp_path):
    folder = shutil.copytree(SYSTEM, tmp_path / "system")
    write_models(folder / "ours", read_models([SYSTEM / "macros", SYSTEM / "hmmdefs"]), KIND)
    hvite(htk, folder, "bigram", "out.mlf", models="-H ours")
    assert_reads_as(imported("bigram"), read_output(folder / "out.mlf"), "bigram")
    assert "~s" in (folder / "ours").read_text()


@pytest.mark.parametrize(
    ("code", "wanted"),
    [
        (6 + 0o20100, "MFCC_E_0_Z"),
        (6 + 0o20100, "MFCC_0_D_A_T"),
        (6 + 0o20100, "MFCC_E_D_Z"),
        (6 + 0o20100, "MFCC"),
        (6 + 0o400, "MFCC_D_A_Z"),
        (9 + 0o1400, "USER_D"),
        (9 + 0o4000, "USER_D_A_Z"),
    ],
)
def test_features_are_converted_as_hcopy_converts_them(htk, tmp_path, code, wanted):
    write_features(tmp_path / "in", np.random.default_rng(0).normal(5, 1, (9, 6)), code)
    (tmp_path / "config").write_text(f"TARGETKIND = {wanted}\n")
    run(htk, tmp_path, "HCopy -C config in out")
    expected = read_features(tmp_path / "out")[0]
    reader = KindReader(0, expected.shape[1], parameter_kind=wanted)
    assert reader.frames(tmp_path / "in") == pytest.approx(expected, abs=1e-5)
    assert (reader.frames(tmp_path / "out") == expected).all()
