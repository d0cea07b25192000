from contextlib import contextmanager
from urllib.parse import unquote

from htkwrap.formats.tables import read_own_table
from tests.report.reading import table
from tests.report.simulate import HOSTILE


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
