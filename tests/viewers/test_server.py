import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace
from urllib.parse import urlencode, urlsplit

import pytest

from htkwrap.errors import HtkwrapError
from htkwrap.runner.manifest import read_manifest
from htkwrap.viewers.preparing import Preparation
from htkwrap.viewers.results import read_results
from htkwrap.viewers.server import ViewerServer, _secret, make_app
from htkwrap.viewers.sitting import Sitting
from tests.viewers.experiment import LETTERS, TRAINED, request, right, serving, sit

FIRST = {"participant": "p1", "phase": "test", "trial": 1}


@pytest.fixture
def server(prepare):
    with serving(prepare(LETTERS)) as running:
        yield running


def video(server, at, step=0, **headers):
    return request(server, f"/video?{urlencode({**at, 'step': step})}", **headers)


def test_many_answers_to_one_trial_store_one(server):
    assert request(server, "/answer", {**FIRST, "answer": "A"})[0] == 409  # not yet seen
    request(server, "/start", FIRST)
    assert request(server, "/answer", {**FIRST, "answer": "Z"})[0] == 400
    with serving(server.sitting.folder) as second, ThreadPoolExecutor(6) as pool:
        sent = [(each, "/answer", {**FIRST, "answer": letter}) for each in (server, second) for letter in "ACD"]
        statuses = list(pool.map(lambda arguments: request(*arguments)[0], sent))
    assert sorted(statuses) == [200, *[409] * 5]
    (stored,) = read_results(server.sitting.folder).answers
    assert (stored.participant, stored.answer, stored.scripted) == ("P1", "ACDACD"[statuses.index(200)], False)


def test_what_a_test_sends_differs_only_in_the_trial_number_and_the_pictures(server):
    states, headers = [], []
    for trial in range(1, 7):
        at = FIRST | {"trial": trial}
        _, sent, body = video(server, at)
        assert b"mp4a" not in body and b"soun" not in body
        headers.append({name: text for name, text in sent.items() if name not in ("Content-Length", "Date")})
        assert [video(server, at, 1)[0], video(server, at | {"trial": trial + 1})[0]] == [404, 404]
        states.append(request(server, "/start", at)[2] | {"trial": 0, "position": 0, "returning": True})
        assert video(server, at)[0] == 404  # it has had its one play
        last = request(server, "/answer", at | {"answer": "A"})[2]
    assert all(state == states[0] for state in states) and all(each == headers[0] for each in headers)
    assert last == {"participant": "P1", "returning": True, "scripted": False, "done": True}


def test_training_gives_feedback_only_after_the_answer_and_each_step_in_turn(prepare):
    folder = prepare(TRAINED)
    sit(folder, "P1", "pre", right)
    at = FIRST | {"phase": "training"}
    with serving(folder) as server:

        def take(step):
            request(server, "/start", at | {"step": step})
            return request(server, "/step", at | {"step": step})[0]

        assert [take(1), take(0), take(0), take(1), take(3)] == [409, 200, 200, 409, 409]
        assert request(server, "/state", at)[2]["feedback"] is None and video(server, at, 1)[0] == 404
        assert request(server, "/answer", at | {"answer": "p"})[2]["feedback"]["said"] in ("BED", "b (in ABA)")
    with serving(folder) as server:  # after a crash
        assert request(server, "/answer", at | {"answer": "b"})[0] == 409
        assert b"mp4a" in video(server, at, 1)[2]
        assert [take(2), take(3), take(1), take(3), take(2), take(1), take(3)] == [409, 409, 200, 409, 200, 200, 200]
        assert request(server, "/state", at)[2]["trial"] == 2


def test_nobody_takes_the_first_test_after_training(prepare):
    folder = prepare(TRAINED)
    sit(folder, "P1", "training", right, trials=1)
    assert Sitting(folder, "pre").state("P1")["done"]
    assert Sitting(folder).state("P1")["phase"] == "training"
    with pytest.raises(HtkwrapError, match="It has: pre, training, post"):
        Sitting(folder, "test")


def test_a_play_counts_once_from_its_start(prepare):
    with serving(prepare({**LETTERS, "plays": 2})) as server:
        assert request(server, "/step", FIRST)[0] == 409
        assert [request(server, "/start", FIRST | {"token": token})[0] for token in "aabbc"] == [*[200] * 4, 409]
        assert [video(server, FIRST | {"token": token})[0] for token in ("b", "c", "")] == [200, 404, 404]
        assert request(server, "/step", FIRST)[0] == 200
    assert read_results(server.sitting.folder).plays == {("P1", "test", 1): (2, 1)}


def test_a_server_follows_a_design_that_is_prepared_again(prepare, server):
    before = request(server, "/state", FIRST)[2]
    folder = prepare({**LETTERS, "repetitions": 1})
    status, _, after = request(server, "/start", FIRST | {"design": before["design"]})
    assert (status, before["length"], after["length"], folder.fixed_plan()) == (409, 6, 3, None)
    assert request(server, "/start", FIRST | {"design": after["design"]})[0] == 200
    assert folder.fixed_plan().repetitions == 1


def test_no_design_is_fixed_while_another_is_being_prepared(server):
    with server.sitting.folder.preparing(wait=False):
        assert b"being prepared" in request(server, "/start", FIRST)[2]
    assert server.sitting.folder.fixed_plan() is None


def test_a_viewer_who_begins_while_the_corpus_is_read_stops_a_new_design(prepare, server, monkeypatch):
    carry_out = Preparation.carry_out
    monkeypatch.setattr(Preparation, "carry_out", lambda *given: request(server, "/start", FIRST) and carry_out(*given))
    folder = prepare({**LETTERS, "repetitions": 1}, fails=True)
    assert "repetitions was 2 and would be 1" in prepare.output
    assert read_manifest(folder.run_folder)["recipe"]["viewers"]["repetitions"] == 2


def test_videos_are_served_in_ranges(server):
    whole = video(server, FIRST)[2]
    status, headers, part = video(server, FIRST, Range="bytes=10-19")
    assert (status, headers["Content-Range"], part) == (206, f"bytes 10-19/{len(whole)}", whole[10:20])
    assert video(server, FIRST, Range="bytes=-5")[2] == whole[-5:]
    assert video(server, FIRST, Range=f"bytes={len(whole)}-")[0] == 416
    assert video(server, FIRST, Range="bytes=0-1,4-5")[::2] == (200, whole)


def test_a_range_stays_inside_the_file(server):
    whole = video(server, FIRST)[2]
    assert video(server, FIRST, Range=f"bytes=5-{10**20}")[::2] == (206, whole[5:])
    for header in "bytes=-", "bytes=9-3", "bytes=-0", f"bytes=-{10**20}", f"bytes={10**20}-", "frames=1-2", "x":
        status, _, body = video(server, FIRST, Range=header)
        assert status == 416 or (status in (200, 206) and body == whole), header


def test_other_sites_other_files_and_bad_requests_are_refused(server):
    assert server.address[0] == "127.0.0.1"
    assert request(server, "/", Host=f"localhost:{server.address[1]}")[0] == 200
    assert request(server, "/", Host="other.example")[0] == 403
    assert request(server, "/step", FIRST, Origin="http://other.example")[0] == 403
    assert request(server, "/step", FIRST, Content_Type="text/plain")[0] == 415
    assert request(server, "/step", FIRST, Content_Length="99999999")[0] == 413
    assert {request(server, path)[0] for path in ("/plan.json", "/../plan.json", "/stimuli/")} == {404}
    assert request(server, "/step")[0] == 405
    wrong = [{}, [1], {"participant": " "}, {"participant": "x" * 65}, FIRST | {"answer": "x" * 501}]
    assert {request(server, "/answer", values)[0] for values in wrong} == {400}
    assert server.sitting.folder.fixed_plan() is None


def test_a_secret_prefix_guards_every_address(server):
    prefix = f"/{_secret(server.sitting)}/"
    assert prefix == f"/{_secret(server.sitting)}/"
    client = make_app(server.sitting, "localhost", prefix).test_client()
    paths = "/", "/page.js", f"{prefix}page.js"
    assert [client.get(path, buffered=True).status_code for path in paths] == [403, 403, 200]


def test_a_port_in_use_is_named(server):
    with pytest.raises(HtkwrapError, match="Change --port"):
        ViewerServer(server.sitting, port=server.address[1])


def test_an_answer_outlives_a_killed_server(prepare):
    folder = prepare(LETTERS)
    command = [
        sys.executable,
        "-m",
        "htkwrap",
        "viewers",
        "serve",
        "--out",
        folder.run_folder,
        "--port=0",
        "--scripted",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            address = urlsplit(process.stdout.readline().split()[-1])
            server = SimpleNamespace(address=(address.hostname, address.port))
            request(server, "/start", FIRST)
            assert request(server, "/answer", FIRST | {"answer": "C"})[0] == 200
        finally:
            process.kill()
    assert [(each.answer, each.scripted) for each in read_results(folder).answers] == [("C", True)]
    assert Sitting(folder).state("P1")["trial"] == 2
