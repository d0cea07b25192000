import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from htkwrap.errors import HtkwrapError
from htkwrap.formats.labels import Mark, parse_labels
from htkwrap.formats.mlf import write_mlf
from htkwrap.formats.names import match_names
from htkwrap.formats.textgrid import write_textgrid
from htkwrap.formats.transcripts import read_transcript, read_transcript_file, read_transcripts
from tests.formats.mutations import mutated, odd_names, read_or_refuse

MLF = '#!MLF!#\n"*/u1.lab"\nSET\nBLUE\n.\n"*/u2.lab"\nNOW\n.\n'
TWO_LEVELS = "0 10 sil -1.5 !ENTER\n10 20 s -2 SET -9\n20 30 t -2\n30 40 sp -1\n40 50 n -3 NOW\n"


def read_timed_transcripts(path):
    return read_transcript_file(path).transcripts


@pytest.mark.parametrize("raw", [False, True])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.mlf", MLF),
        ("a.txt", "\ufeff\n" + MLF.replace("\n", " \r\n\r\n")),
        ("a.mlf", MLF.replace('"*/u2', '#!MLF!#\n"*/u2').replace("\n.", "\n\t.").strip()),
        ("a.mlf", '#!MLF!#\n"u1.rec"\n0 10 SET -1.5\n10 20 BLUE -2e3\n.\nu2.rec\n0 5 "NOW"\n///\n0 5 NO\n.\n'),
        ("a.mlf", '#!MLF!#\n"*\\u1.rec"\n0 SET\n10 BLUE\n.\n"*/u2.rec"\nNOW -4.5\n.\n'),
        ("text", "# sentences\nu1\tSET  BLUE\n\nu2 NOW"),
        ("a.csv", "ID;Transcript\nu1;SET BLUE\nu2;NOW\n"),
    ],
)
def test_transcripts_read_the_same_however_they_are_saved(saved, name, text, raw):
    assert read_transcripts(saved(name, text), raw=raw) == {"u1": ("SET", "BLUE"), "u2": ("NOW",)}


def test_only_raw_mode_keeps_silences_and_empty_transcripts(saved):
    path = saved("words", "u1 <s> SET sp BLUE !EXIT\nu2\n")
    assert read_transcripts(path, raw=True) == {"u1": ("<s>", "SET", "sp", "BLUE", "!EXIT"), "u2": ()}
    with pytest.raises(HtkwrapError, match="line 2: the transcript of u2 has no words"):
        read_transcripts(path)
    assert read_transcripts(saved("words", "u1 <s> SET sp BLUE !EXIT")) == {"u1": ("SET", "BLUE")}


def test_labels_are_read_as_htk_writes_them_and_as_people_type_them(saved):
    path = saved(
        "words", '#!MLF!#\n"u.lab"\n\'EM\n\\\'EM\n"\'EM"\nCAF\\303\\211\nA\\B\nA\\\\B\n42\n0 9 -5 -1.0\n"."\n.\n'
    )
    assert read_transcripts(path)["u"] == ("'EM", "'EM", "'EM", "CAFÉ", "A\\B", "A\\B", "42", "-5", ".")


def test_a_bare_full_stop_in_an_mlf_is_explained(saved):
    with pytest.raises(HtkwrapError, match=r"line 5: .*as a word, write it in quotes"):
        read_transcripts(saved("words", '#!MLF!#\n"*/u.lab"\nSET\n.\nBLUE\n.\n'))


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3), st.sampled_from(["A", "42", "IT'S", "'A'", "///"]))))
def test_plain_timed_labels_read_as_padded_ones_do(labels):
    def outcome(gap):
        try:
            return parse_labels("\n".join(gap.join(map(str, label)) for label in labels), "file")
        except HtkwrapError as error:
            return str(error)

    assert outcome(" ") == outcome("  ")


def test_two_levels_give_words_and_phones(saved):
    path = saved("words", f'#!MLF!#\n"u.lab"\n{TWO_LEVELS}.\n')
    transcript = read_timed_transcripts(path)["u"]
    assert transcript.word_marks[1:] == (Mark("SET", 1e-6, 3e-6), Mark("NOW", 4e-6, 5e-6))
    assert read_transcripts(path, raw=True)["u"] == tuple(mark.name for mark in transcript.phone_marks)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (MLF.replace("BLUE\n.\n", "BLUE\n"), 'line 5: a line with only "." must end'),
        (MLF[:-2], "line 6: no line with only"),
        (MLF.replace("u2", "u1"), "line 6: u1 already has a transcript, at line 2"),
        (MLF.replace("SET\nBLUE", "SET BLUE"), "line 3: expected one label a line"),
        (MLF.replace("SET", "20 10 SET"), "line 3: the times 20 10 are out of order"),
        (MLF.replace("SET", "."), "line 4: expected a pattern"),
        ('#!MLF!#\n"*" -> "labels"\n', "line 2: MLF search paths"),
        (MLF.removeprefix("#!MLF!#\n"), "must start with the line #!MLF!#"),
    ],
)
def test_faults_name_their_line(saved, text, message):
    with pytest.raises(HtkwrapError, match=message):
        read_transcripts(saved("words", text))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.align", "0 25000 sil\r\n25000 37500 bin\r\n"),
        ("a.lab", "0 10000000 sil\n10000000 15000000 bin"),
        ("a.wrd", "0 16000 sil\n16000 24000 bin"),
        ("a.txt", "0,0\t1,0\tsil\n1,0\t1,5\tbin\n"),
    ],
)
def test_each_format_has_its_own_unit_of_time(saved, name, text):
    assert read_transcript(saved(name, text)).word_marks == (Mark("sil", 0, 1), Mark("bin", 1, 1.5))


@pytest.mark.parametrize(
    ("name", "text"),
    [("a.txt", "4 2 NOW\n"), ("a.lab", "4\n2\nNOW\n"), ("a.lab", "4 2 NOW"), ("a.txt", "Text:  4 2 NOW\nConf:  3\n")],
)
def test_a_sentence_may_start_with_numbers(saved, name, text):
    assert read_transcript(saved(name, text)).words == ("4", "2", "NOW")


def test_a_textgrids_tiers_are_found_by_name(tmp_path):
    path, words, phones = tmp_path / "a.TextGrid", [Mark('"É"', 0.5, 1)], [Mark("ey", 0.5, 1)]
    write_textgrid(path, {"notes": words, "s1 - Phones": phones, "Words": words}, 1)
    path.write_bytes(path.read_text("utf-8").encode("utf-16"))  # As Praat saves anything but ASCII.
    transcript = read_transcript(path)
    assert (transcript.word_marks[1:], transcript.phone_marks) == (tuple(words), (Mark("sil", 0, 0.5), *phones))
    write_textgrid(path, {"Mary": words, "John": words}, 1)
    with pytest.raises(HtkwrapError, match="tiers John, Mary"):
        read_transcript(path)


def test_names_match_by_their_longest_common_end():
    references = ["s1/u1", "s2/u1", "test/s1/u2", "u3"]
    assert match_names(["data/s2/u1", "u2", "rec/u3", "u1", "u4"], references) == {
        "data/s2/u1": "s2/u1",
        "u2": "test/s1/u2",
        "rec/u3": "u3",
    }


def test_another_projects_mlfs_load(shared_data):
    folder = shared_data / "htk-files/hmm-speech-recognizer"
    references = read_transcripts(folder / "reference.txt")
    hypotheses = read_transcripts(folder / "recognized_test.txt", raw=True)
    assert (len(references), len(match_names(hypotheses, references))) == (1242, len(hypotheses))


def test_htk_reads_our_odd_labels_and_we_read_its(tmp_path, htk):
    words = ("'EM", "WHAT'S", "CAFÉ", "A\\B", '"Q')
    write_mlf(tmp_path / "in.mlf", [("u", words)])
    (tmp_path / "none.led").touch()
    subprocess.run([htk / "HLEd", "-l", "*", "-i", "out.mlf", "none.led", "in.mlf"], cwd=tmp_path, check=True)
    assert read_transcripts(tmp_path / "out.mlf") == {"u": words}


@given(
    transcripts=st.dictionaries(
        odd_names.filter(lambda name: "*/" not in name), st.lists(odd_names, max_size=4), max_size=4
    ),
    timed=st.booleans(),
)
def test_written_mlfs_read_back(tmp_path_factory, transcripts, timed):
    path = tmp_path_factory.getbasetemp() / "round.mlf"
    labels = {
        name: tuple(Mark(w, n / 4, (n + 1) / 4) if timed else w for n, w in enumerate(words))
        for name, words in transcripts.items()
    }
    write_mlf(path, labels.items())
    assert read_transcripts(path, raw=True) == {name: tuple(words) for name, words in transcripts.items()}
    assert {name: t.word_marks if timed else t.words for name, t in read_timed_transcripts(path).items()} == labels


@given(data=mutated(f'{MLF}"a/u3.rec"\n{TWO_LEVELS}.\n"u4.lab"\n0 5 A\n5 9 \\\'B\n.\n'.encode()))
def test_the_quick_and_the_careful_reader_agree_on_damaged_mlfs(tmp_path_factory, data):
    path = tmp_path_factory.getbasetemp() / "damaged.mlf"
    raw = read_or_refuse(lambda path: read_transcripts(path, raw=True), path, data)
    for name, transcript in (read_or_refuse(read_timed_transcripts, path, data) or {}).items():
        assert raw[name] == (tuple(mark.name for mark in transcript.phone_marks) or transcript.words)


@pytest.mark.parametrize("suffix", [".align", ".TextGrid"])
@given(data=st.data())
def test_a_damaged_label_file_is_read_or_refused(tmp_path_factory, suffix, data):
    path = tmp_path_factory.getbasetemp() / f"damaged{suffix}"
    write_textgrid(path, {"words": [Mark("A", 0.5, 1)]}, 2)
    good = path.read_bytes() if suffix == ".TextGrid" else TWO_LEVELS.encode()
    found = read_or_refuse(read_transcript, path, data.draw(mutated(good)))
    assert found is None or all(0 <= mark.start_seconds <= mark.end_seconds for mark in found.word_marks)
