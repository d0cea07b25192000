"""What goes wrong in a browser: reloads, second tabs, a server that stops or hangs, phones and typing."""

import pytest

from htkwrap.formats.tables import read_own_table
from htkwrap.viewers.results import read_results
from tests.viewers.experiment import CVC, LETTERS, begin, htkwrap, serving

HOLD = "HTMLMediaElement.prototype.play = async () => {}"
"""Keeps a clip on the screen, so that it can be interrupted at leisure."""
IMPATIENT = "const wait = setTimeout; setTimeout = (action, time) => wait(action, time === 10000 ? 1500 : time)"
READY = "#respond:not([disabled])"


def start(page, server):
    page.goto(f"{server.url}#P1")
    begin(page, "Test")


def choose(page, label):
    page.get_by_role("button", name=label, exact=True).click()
    page.get_by_text("clip 2 of").wait_for()


@pytest.mark.parametrize("mishap", ["reload", "second tab", "restart", "hidden"])
def test_an_interrupted_play_is_recorded_and_not_given_again(prepare, page, mishap):
    folder = prepare(LETTERS)
    page.context.add_init_script(HOLD)
    with serving(folder) as server:
        start(page, server)
        page.locator(".playing").wait_for()
        if mishap == "hidden":
            page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
        elif mishap == "second tab":
            start(page := page.context.new_page(), server)
        elif mishap == "reload":
            page.reload()
            begin(page, "Test")
    with serving(folder, server.address[1]):
        if mishap == "restart":
            page.reload()
            begin(page, "Test")
        page.get_by_text("The clip was interrupted").wait_for()
        assert page.locator("video").is_hidden() and page.get_by_text("Play again").is_hidden()
        choose(page, "C")
    htkwrap("viewers", "export", "--out", folder.run_folder)
    (row,) = read_own_table(folder.export_files[0])
    assert (row["answer"], row["plays"], row["interrupted"]) == ("C", "1", "1")
    assert len(read_results(folder).cut_short()) == 1


def test_a_play_that_ends_while_the_server_is_down_is_reported_with_the_answer(prepare, page):
    folder = prepare(LETTERS)
    page.add_init_script(HOLD)
    with serving(folder) as server:
        start(page, server)
        page.locator(".playing").wait_for()
    page.evaluate("document.querySelector('video').dispatchEvent(new Event('ended'))")
    page.get_by_text("does not answer").wait_for()
    with serving(folder, server.address[1]):
        choose(page, "C")
    assert read_results(folder).plays["P1", "test", 1] == (1, 0)


@pytest.mark.parametrize("action", ["video?*", "start"])
def test_a_hung_server_is_named_and_costs_no_play(prepare, page, action):
    folder = prepare(LETTERS)
    page.add_init_script(IMPATIENT)
    with serving(folder) as server:
        page.route(f"**/{action}", lambda route: route.fetch(), times=1)  # the request arrives, but no reply does
        start(page, server)
        page.get_by_text("does not answer").wait_for()
        page.get_by_role("button", name="Try again").click()
        choose(page, "C")
    assert read_results(folder).plays["P1", "test", 1] == (1, 0)


def test_a_stale_tab_catches_up(prepare, page):
    folder = prepare(LETTERS)
    with serving(folder) as server:
        page.goto(f"{server.url}#P1")
        page.get_by_text("You will see 6 clips").wait_for()
        prepare({**LETTERS, "repetitions": 1})
        begin(page, "Test")
        page.get_by_text("The test has been changed").wait_for()
        assert page.get_by_text("You will see 3 clips").is_visible()
        start(other := page.context.new_page(), server)
        choose(other, "C")
        begin(page, "Test")
        page.get_by_text("dealt with already").wait_for()
        assert page.get_by_text("You are at clip 2 of 3").is_visible()


def test_on_a_phone_each_clip_is_wholly_on_the_screen(prepare, page):
    foils = [f"a long label {number}" for number in range(20)]
    folder = prepare({"tasks": [{**LETTERS["tasks"][0], "choices": ["A", "C", *foils]}]})
    page.set_viewport_size({"width": 375, "height": 553})
    with serving(folder) as server:
        start(page, server)
        page.locator(READY).wait_for()
        page.evaluate(HOLD)
        choose(page, foils[-1])
        page.locator(".playing").wait_for()
        for scrolled in 0, 400:
            page.evaluate(f"scrollTo(0, {scrolled})")
            box = page.locator("video").bounding_box()
            assert 0 <= box["y"] <= 553 - box["height"]


def test_a_space_in_a_typed_label_submits_nothing(prepare, page):
    folder = prepare(
        {"tasks": [{**CVC, "choices": ["iy", "ae"], "labels": {"iy": "ee as in see", "ae": "e as in bed"}}]}
    )
    with serving(folder) as server:
        start(page, server)
        for position, typed in (1, "e a"), (2, "ee as in see"):
            page.get_by_text(f"clip {position} of 2").wait_for()
            page.locator(READY).wait_for()
            page.keyboard.type(typed)
            assert page.locator(":focus").inner_text().startswith(typed)
            assert len(read_results(folder).answers) == position - 1
            page.keyboard.press("Enter")
        page.get_by_text("That is all").wait_for()
    assert [answer.answer for answer in read_results(folder).answers] == ["ae", "iy"]


def test_pausing_or_reloading_the_playlist_repeats_no_clip(prepare, page):
    folder, shown = prepare({**LETTERS, "repetitions": 1}), []
    htkwrap("viewers", "group", "--out", folder.run_folder, "--pause", 60)
    page.expose_function("note", lambda address: shown.append(address[-5]))
    page.add_init_script("addEventListener('play', (event) => note(event.target.src), true)")
    page.goto((folder.root / "groups" / "test-1" / "playlist.html").as_uri())
    gap = page.get_by_text("Circle what was said.", exact=True)
    page.keyboard.press(" ")
    gap.wait_for()
    page.keyboard.type("  ")
    gap.wait_for()
    page.reload()
    page.keyboard.press(" ")
    gap.wait_for()
    page.keyboard.type("   ")
    page.get_by_text("That was the last clip").wait_for()
    assert shown == ["1", "2", "3"]
