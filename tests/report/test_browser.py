import re
import shutil
import subprocess
from contextlib import contextmanager
from urllib.parse import unquote

import pytest

from htkwrap.formats.tables import read_own_table
from htkwrap.report.build import build_report
from htkwrap.report.figures import SMALL
from tests.report.reading import table
from tests.report.simulate import HOSTILE, small, speakers


@contextmanager
def opened(chromium, folder):
    """The page, which must ask for nothing but itself and raise no message of any kind."""
    url, seen = (folder / "report.html").as_uri(), []
    with chromium.new_context(offline=True) as context:
        page = context.new_page()
        page.set_default_timeout(20_000)
        for event in "console", "pageerror", "dialog":
            page.on(event, lambda message: seen.append(message))
        page.on("request", lambda request: request.url == url or request.url[:5] == "data:" or seen.append(request))
        page.goto(url)
        yield page
        assert page.evaluate("[...document.images].every((image) => image.naturalWidth > 0)")
        links = page.evaluate("[...document.querySelectorAll('.files a:not([download])')].map((a) => a.href)")
    assert not seen
    assert all((folder / unquote(link.removeprefix(f"{folder.as_uri()}/"))).is_file() for link in links)


def shown_map(page):
    rows = (row.split("\t") for row in page.locator("#explorer-classes tr").all_inner_texts())
    return {(name, phoneme[1:-1]) for name, phonemes in rows for phoneme in phonemes.split()}


def written_map(folder, **wanted):
    rows = read_own_table(folder / "maps.csv")
    return {(row["class"], row["phoneme"]) for row in rows if wanted.items() <= row.items()}


def test_choosing_a_point_shows_its_map_merge_and_homophones(chromium, planted_run):
    with opened(chromium, planted_run) as page:
        assert page.input_value("#explorer-map") == "5 classes"
        assert not page.is_visible("#explorer-fold")
        page.select_option("#explorer-speaker", "bob")
        page.locator("#explorer-curve .point").nth(1).click()
        assert shown_map(page) == written_map(planted_run, speaker="bob", size="3")
        merges = read_own_table(planted_run / "merges.csv")
        merge = next(row for row in merges if (row["speaker"], row["size"]) == ("bob", "3"))
        assert f"{merge['left']} + {merge['right']}" in page.inner_text("#explorer-merge").replace("/", "")
        effects = next(row for row in table(planted_run, "effects") if (row["speaker"], row["size"]) == ("bob", "3"))
        assert page.inner_text("#explorer-count").startswith(f"{round(40 * float(effects['homophones']))} of 40 words")
        page.fill("#explorer-word", "no such word")
        assert page.locator("#explorer-homophones tr").count() == 0
        assert page.inner_text("#explorer-found") == "No word in the vocabulary starts with “no such word”."
        with page.expect_download() as download:
            page.click("#explorer-latex")
        assert download.value.path().read_text().count("V0") == 3


def test_the_keyboard_works_every_control(chromium, planted_run):
    with opened(chromium, planted_run) as page:
        page.focus("#explorer-map")
        page.keyboard.press("ArrowDown")
        assert shown_map(page) == written_map(planted_run, speaker="ann", size="6")
        for key in "Tab", "Home", "ArrowLeft", "ArrowRight":
            page.keyboard.press(key)
        assert shown_map(page) == written_map(planted_run, speaker="ann", size="3")
        page.get_by_label("Measure").focus()
        page.keyboard.press("ArrowDown")
        assert page.is_visible("#figure-figure-2-speakers-accuracy")
        assert not page.is_visible("#figure-figure-2-speakers")
        page.focus("#table-sizes summary")
        page.keyboard.press("Enter")
        assert page.is_visible("#table-sizes table")


def test_names_stay_text_and_a_narrow_screen_does_not_scroll_sideways(chromium, hostile_run):
    with opened(chromium, hostile_run) as page:
        page.set_viewport_size({"width": 400, "height": 800})
        assert page.locator("#explorer-speaker option").all_inner_texts() == list(HOSTILE[:4:3])
        page.select_option("#explorer-map", "2 classes")
        page.select_option("#explorer-fold", "3")
        assert shown_map(page) == written_map(hostile_run, speaker=HOSTILE[0], size="2", fold="3")
        assert HOSTILE[0] in page.inner_text("#table-table-3-phonemes")
        assert page.locator("script").count() == 3
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_back_returns_to_the_chosen_map_which_is_named_where_it_is_shown_and_saved(chromium, paper_run):
    with chromium.new_context(offline=True) as context:
        page = context.new_page()
        page.goto((paper_run / "report.html").as_uri())
        for menu, value in ("speaker", "s02"), ("map", "17 classes"), ("fold", "3"):
            page.select_option(f"#explorer-{menu}", value)
        page.get_by_label("Measure").select_option("accuracy")
        page.locator("#figure-figure-3-mean a", has_text="PNG").first.click()
        page.wait_for_url("**/*.png")
        page.go_back()
        page.wait_for_selector("#figure-figure-2-speakers-accuracy")
        assert [page.input_value(f"#explorer-{menu}") for menu in ("speaker", "map", "fold")] == [
            "s02",
            "17 classes",
            "3",
        ]
        assert page.inner_text("#explorer-title") == "s02, 17 classes, fold 3"
        assert shown_map(page) == written_map(paper_run, speaker="s02", size="17", fold="3")
        with page.expect_download() as download:
            page.click("#explorer-latex")
        assert download.value.suggested_filename == "map-s02-17-classes-fold-3.tex"
        assert all(note in download.value.path().read_text() for note in ("s02, 17 classes, fold 3", "Synthetic data"))


def test_a_size_can_be_clicked_beside_published_maps_and_each_of_those_has_its_own_mark(chromium, paper_run):
    with opened(chromium, paper_run) as page:
        for size in range(15, 21):
            page.locator("#explorer-curve .point .dot").nth(size - 2).click()
            assert page.input_value("#explorer-map") == f"{size} classes"
        marks = page.locator("#explorer-curve .fixed path:not(.bar)").all()
        assert len({mark.get_attribute("d") for mark in marks}) == 4
        page.get_by_role("button", name="neti").click()
        assert page.inner_text("#explorer-title") == "s01, neti"


def test_labels_can_be_read_on_a_phone(chromium, paper_run):
    with opened(chromium, paper_run) as page:
        page.set_viewport_size({"width": 390, "height": 800})
        page.wait_for_function("() => document.querySelector('#explorer-curve').viewBox.baseVal.width < 390")
        assert page.locator("#explorer-curve text").first.bounding_box()["height"] >= 10
        pixels_a_point = page.locator("#figure-figure-2-speakers img").bounding_box()["width"] / (7 * 72)
        assert SMALL * pixels_a_point >= 10
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs pdftotext, of Poppler")
def test_the_print_has_every_table_and_nothing_runs_over_the_next_section(chromium, paper_run, tmp_path):
    with opened(chromium, paper_run) as page:
        page.select_option("#explorer-map", "2 classes")
        page.pdf(path=tmp_path / "print.pdf")
        assert not page.is_visible("#table-sizes table")
        page.emulate_media(media="print")
        homophones, after = (page.locator(name).bounding_box() for name in ("#explorer-homophones", "#figure-effects"))
        assert homophones["y"] + homophones["height"] < after["y"]
    printed = subprocess.run(["pdftotext", "-layout", "print.pdf", "-"], cwd=tmp_path, capture_output=True, text=True)
    assert len(re.findall(r"Table 1\. The map of s0[12].*\s+Viseme +Phonemes", printed.stdout)) == 2
    assert re.search(r"Word counts, summed over the folds\.\s+Speaker +Units", printed.stdout)


def test_the_papers_tables_are_in_order_and_linked(chromium, paper_run):
    with opened(chromium, paper_run) as page:
        assert [text[:7] for text in page.locator("summary:visible", has_text="Table ").all_inner_texts()] == [
            "Table 1",
            "Table 2",
            "Table 3",
        ]
        page.locator(".choice:has(#table-table-1-map-s01) select").select_option("s02")
        page.get_by_role("link", name="Table 1").click()
        assert page.is_visible("#table-table-1-map-s01 table")


def test_the_first_screen_of_an_unfinished_run_says_what_it_lacks(chromium, tmp_path):
    study = small(speakers=speakers(2), sizes=(3,), ended=lambda speaker, *job: speaker == "s01" and job[2] == 1)
    with opened(chromium, build_report(study.write(tmp_path)).parent) as page:
        header = page.inner_text("header")
        assert "Results are missing for s02 and partial for s01." in header
        assert "1 of 121 utterances was left out of some jobs" in header
        assert "significant" not in header
        assert "s01\tphonemes; Clustered maps: 3 classes\t1 of 4" in page.inner_text("#table-missing")
    assert "Synthetic data; Unfinished run" in (tmp_path / "figures" / "figure-2-speakers.svg").read_text()
