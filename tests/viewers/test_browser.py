"""A scripted participant who tells the clips apart by their pixels alone."""

from htkwrap.formats.tables import read_own_table
from htkwrap.viewers.results import read_results
from tests.viewers.experiment import GREY, LETTERS, TRAINED, begin, clip_with, htkwrap, serving

BEFORE = {"bat1": "pat", "sea1": "", "apa1": "b", "ata1": "p"}
AFTER = {"bat1": "Bat.", "sea1": "see", "apa1": "b", "ata1": "t"}


def answer(page, position, answers):
    """By keyboard, once the clip has ended."""
    page.get_by_text(f"clip {position} of 2", exact=False).first.wait_for(state="attached")
    page.locator("#respond:not([disabled])").wait_for()
    text = answers[clip_with(page.evaluate(GREY))]
    if text:
        page.keyboard.type(text)
        page.keyboard.press("Enter")
    else:
        page.get_by_text("No idea").dblclick()


def take_test(page, title, answers):
    for part in 1, 2:
        begin(page, f"{title}, part {part} of 2")
        for position in 1, 2:
            answer(page, position, answers)


def table(folder, name, *columns):
    rows = read_own_table(folder.run_folder / "tables" / f"{name}.csv")
    return {row["reader"]: [float(row[column]) for column in columns] for row in rows}


def test_test_training_and_retest_with_a_reload_give_the_tables_worked_out_by_hand(prepare, page):
    folder, videos = prepare(TRAINED), []
    page.on("request", lambda request: "/video?" in request.url and videos.append(request.url.partition("&token")[0]))
    with serving(folder) as server:
        page.goto(server.url)
        page.keyboard.type("<i>p1")
        page.keyboard.press("Enter")
        take_test(page, "First test", BEFORE)
        begin(page, "Training")
        for position in 1, 2:
            answer(page, position, {"bed1": "bed", "aba1": "t"})
            page.locator("#feedback").wait_for()
            assert page.locator("#next").is_disabled()
            if position == 1:
                page.reload()
                begin(page, "Training")
            page.locator("#next:enabled").wait_for()
            assert page.locator("#said").inner_text() in ("BED", "b (in ABA)")
            page.keyboard.press("Enter")
        take_test(page, "Second test", AFTER)
        page.get_by_text("That is all").wait_for()
    assert len(set(videos)) == 4 + 2 * 3 + 4
    results = read_results(folder)
    assert len(results.answers) == 10 and results.scripted == {"<I>P1"}

    assert "Scripted answers" in htkwrap("report", folder.run_folder)
    before, after = (f"Scripted (not human), {phase}-train" for phase in ("pre", "post"))
    # PAT for BAT has 2 of 3 phones and all visemes; SEA, unanswered, has none of 2. SEE is SEA's homophone.
    assert table(folder, "table-2", "word", "phone", "viseme") == {before: [0, 2 / 5, 3 / 5], after: [1, 1, 1]}
    assert table(folder, "table-3", "vcv_phone", "vcv_viseme") == {before: [0, 0.5], after: [0.5, 1]}
    page.goto((folder.run_folder / "report.html").as_uri())
    assert (
        page.get_by_role("cell", name="<I>P1").first.is_visible()
        and not page.get_by_role("cell", name="Human,").count()
    )


def test_a_second_tab_and_a_stopped_server_lose_and_double_nothing(prepare, page):
    folder = prepare(LETTERS)
    with serving(folder) as server:
        page.goto(f"{server.url}#P1")
        begin(page, "Test")
        page.locator("#respond:not([disabled])").wait_for()
    page.get_by_role("button", name="D", exact=True).click()
    page.get_by_text("does not answer").wait_for()
    with serving(folder, server.address[1]) as server:
        other = page.context.new_page()
        other.goto(f"{server.url}#P1")
        begin(other, "Test")
        other.get_by_role("button", name="C", exact=True).dblclick()
        other.get_by_text("Test: clip 2 of 6").wait_for()
        page.get_by_role("button", name="D", exact=True).click()
        page.get_by_text("dealt with already").wait_for()
        other.close()
    assert [(each.trial, each.answer) for each in read_results(folder).answers] == [(1, "C")]


def test_the_playlist_plays_the_sheet_s_clips_from_a_folder(prepare, page):
    folder = prepare({**LETTERS, "repetitions": 1})
    htkwrap("viewers", "group", "--out", folder.run_folder, "--pause", 0)
    place = folder.root / "groups" / "test-1"
    page.goto((place / "playlist.html").as_uri())
    for key in "ArrowRight", " ":
        page.keyboard.press(key)
    page.get_by_text("That was the last clip").wait_for()
    assert page.get_by_role("heading").inner_text() == "Clip 3"
    assert page.evaluate("video.ended && video.currentSrc") == (place / "clips" / "0003.mp4").as_uri()
