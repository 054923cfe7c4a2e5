"""What the server keeps, and the edits that are made to it."""

import gzip
import io
import json
import random
import sqlite3
import zipfile
from contextlib import closing
from itertools import pairwise
from pathlib import Path

import pytest

from segue.corpora.documents import read_split
from segue.corpora.feeds import word_events
from segue.schemas.decode import encode_event
from tests.formats.reading import segue
from tests.speech import STORIES, newscast
from tests.stream.rig import until
from tests.web.server import FAST, edit, finish, news_lines, request, send, serving, upload, with_client

TEXT = " ".join(json.loads(line)["text"] for line in news_lines())


def undo(server, stream):
    return request(f"{server}/api/streams/{stream}/edits/last", method="DELETE")


def spoken(markdown):
    """The speech under a Markdown file's chapter headings."""
    body = markdown[markdown.rindex("\n## ", 0, markdown.index(TEXT[:60])) :]
    return " ".join(line for line in body.splitlines() if line and not line.startswith("#"))


def assert_is_whole_from_format_1(server):
    """The database in `desk-1.sqlite.gz` must never be written again: every release has to open it."""
    detail = request(f"{server}/api/streams/bulletin")[1]
    assert [(chapter["offset"], chapter["title"], chapter["kind"]) for chapter in detail["recap"]] == [
        (0, "Floods", "topic"),
        (52, "Shelters", "aside"),
        (90, "Interest rates", "topic"),
    ]
    assert all(chapter["summary"] for chapter in detail["recap"]) and detail["choices"]["profile"] == "news"
    lines = request(f"{server}/api/streams/bulletin/transcript")[1]["lines"]
    assert [(line["speaker"], line["text"]) for line in lines] == [
        ("Anchor", text) for text in STORIES[0] + STORIES[1]
    ]
    assert [undo(server, "bulletin")[1]["undo"] for _ in range(5)] == [
        "kind",
        "rename",
        "add",
        "rechapter",
        None,
    ]


def test_uploads_edits_and_streams_outlast_an_upgrade_a_stop_and_a_crash(tmp_path):
    async def leave_open(http, stream):
        socket = await http.ws_connect(f"/api/live?stream={stream}")
        await send(socket, news_lines())
        await until(lambda: request(f"{server}/api/streams/{stream}")[1].get("words") == len(TEXT.split()))
        # Listing makes sure that all is on disk.
        request(f"{server}/api/streams")
        await socket.close(code=1001)

    (tmp_path / "desk").mkdir(0o700)
    (database := tmp_path / "desk" / "desk.sqlite").touch(0o600)
    database.write_bytes(gzip.decompress(Path(__file__).with_name("desk-1.sqlite.gz").read_bytes()))
    with serving("web", *FAST, SEGUE_DATA=tmp_path) as server:
        assert_is_whole_from_format_1(server)
        upload(server, "kept")
        edited = edit(server, "kept", type="rename", offset=0, title="Mine")[1]
        with_client(server, lambda http: leave_open(http, "stopped"))
    with serving("web", *FAST, SEGUE_DATA=tmp_path) as server:
        with_client(server, lambda http: leave_open(http, "crashed"))
        server.process.kill()
    with serving("web", *FAST, SEGUE_DATA=tmp_path) as server:
        assert request(f"{server}/api/streams/kept")[1] == edited
        for stream in ("kept", "stopped", "crashed"):
            detail = request(f"{server}/api/streams/{stream}")[1]
            assert not detail["open"] and detail["current"]["last"]
            assert bool(detail["notices"]) == (stream == "crashed")
            assert spoken(request(f"{server}/api/streams/{stream}/chapters?format=markdown")[1]) == TEXT
        assert undo(server, "kept")[1]["recap"][0]["title"] != "Mine"
        assert not any(path.stat().st_mode & 0o077 for path in tmp_path.rglob("*"))

        for stream in ("bulletin", "kept", "stopped", "crashed"):
            assert request(f"{server}/api/streams/{stream}", method="DELETE")[0] == 204
        assert request(f"{server}/api/streams")[1] == []
        assert not any(b"Astronomers" in path.read_bytes() for path in tmp_path.rglob("desk.*"))

    with closing(sqlite3.connect(database)) as connection:
        connection.execute("PRAGMA user_version = 99")
    assert "later Segue" in segue("web", "--data", tmp_path, status=1).stderr


def test_a_full_desk_refuses_until_something_is_deleted_and_a_second_server_keeps_out_of_it(tmp_path):
    async def refused(http):
        async with http.ws_connect("/api/live") as socket:
            await socket.send_json({"text": "Hello."})
            return (await socket.receive_json())["message"]

    with serving("web", *FAST, "--keep", 0.0003, SEGUE_DATA=tmp_path) as server:
        body = "\n".join(news_lines()).encode()
        answers = [request(f"{server}/api/transcripts?name=fill.jsonl", body) for _ in range(20)]
        assert answers[0][0] == 201 and answers[-1][0] == 507 and "--keep" in answers[-1][1]["message"]
        kept = request(f"{server}/api/streams")[1]
        assert len(kept) == [status for status, _ in answers].count(201)
        with serving("web", *FAST, SEGUE_DATA=tmp_path) as second:
            assert request(f"{second}/api/streams")[1] == []
        for stream in kept[:2]:
            request(f"{server}/api/streams/{stream['stream']}", method="DELETE")
        upload(server, "fits")
    with serving("web", *FAST, "--keep", 0.0001, SEGUE_DATA=tmp_path) as server:
        assert "--keep" in with_client(server, refused)


def test_a_streams_next_session_leaves_the_one_before_with_its_edits(server):
    async def speak(http, order):
        async with http.ws_connect("/api/live?stream=weekly") as socket:
            await send(socket, news_lines(order))
            await finish(socket)

    with_client(server, lambda http: speak(http, [0]))
    epoch = edit(server, "weekly", type="rename", offset=0, title="Last week")[1]["epoch"]
    with_client(server, lambda http: speak(http, [1]))
    later, earlier = request(f"{server}/api/streams?search=weekly")[1]
    assert (later["stream"], earlier["stream"], earlier["title"]) == (
        "weekly",
        f"weekly~{epoch}",
        "Last week",
    )
    assert (
        request(f"{server}/api/streams/weekly/edits?epoch={epoch}", b'{"type": "add", "offset": 5}')[0] == 409
    )


@pytest.mark.parametrize("timed", [True, False])
def test_any_edits_leave_chapters_that_tile_the_speech_and_undo_in_turn(server, timed):
    rng, stream = random.Random(timed), f"random-{timed}"
    history = [upload(server, stream, news_lines(timed=timed))["recap"]]
    for _ in range(60):
        offset, word = rng.choice(history[-1])["offset"], rng.randrange(len(TEXT.split()) + 5)
        change = rng.choice(
            [
                {"type": "add", "offset": word},
                {"type": "move", "offset": offset, "to": max(0, offset + rng.randint(-30, 30))},
                {"type": "remove", "offset": offset},
                {"type": "rename", "offset": offset, "title": f"Title {word}"},
                {"type": "kind", "offset": offset, "kind": "aside"},
                {"type": "rechapter", "granularity": rng.choice(["coarse", "fine"])},
            ]
        )
        status, answer = edit(server, stream, **change)
        if status != 200:
            assert status == 400 and request(f"{server}/api/streams/{stream}")[1]["recap"] == history[-1]
            continue
        history.append(chapters := answer["recap"])
        starts = {chapter["offset"]: chapter for chapter in chapters}
        if change["type"] == "rechapter":
            mine = [chapter for chapter in history[-2] if chapter["title"].startswith("Title ")]
            assert all(starts[chapter["offset"]]["title"] == chapter["title"] for chapter in mine)
        else:
            assert (change.get("to", change["offset"]) in starts) == (change["type"] != "remove")
        assert [chapter["index"] for chapter in chapters] == list(range(len(chapters)))
        assert len({chapter["id"] for chapter in chapters}) == len(chapters) == answer["chapters"]
        assert (chapters[0]["offset"], chapters[-1]["end_offset"]) == (0, len(TEXT.split()))
        for one, later in pairwise(chapters):
            assert (one["end_offset"], one["end"], one["last"]) == (later["offset"], later["start"], False)
            assert one["start"] <= one["speech_end"] <= one["end"] if timed else one["start"] is None
    assert len(history) > 30
    for before in reversed(history[:-1]):
        assert undo(server, stream)[1]["recap"] == before
    assert undo(server, stream)[0] == 400


def test_downloads_follow_the_edits(server):
    chapters = upload(server, "edited")["recap"]
    offset = newscast().offsets()[3]
    added = edit(server, "edited", type="add", offset=offset)[1]["recap"][1]
    assert added["start"] == newscast().lines[3].start and added["title"] and added["edited"]
    edit(server, "edited", type="rename", offset=offset, title="A <b>word</b>\nfrom us")
    edit(server, "edited", type="kind", offset=offset, kind="advert")
    url = f"{server}/api/streams/edited/chapters?format="
    vtt = request(f"{url}vtt")[1]
    assert vtt.count("-->") == len(chapters) + 1 and "A &lt;b&gt;word&lt;/b&gt; from us" in vtt
    assert request(f"{url}vtt&skip=advert")[1].count("-->") == len(chapters)
    assert spoken(request(f"{url}markdown")[1]) == TEXT


@pytest.mark.parametrize("words", [False, True])
def test_corrections_are_what_segue_train_reads(server, tmp_path, words):
    stream = f"labelled-{words}"
    events = word_events(newscast(name=stream)) if words else newscast(name=stream).events()
    upload(server, stream, [encode_event(event).decode() for event in events])
    chapters = edit(server, stream, type="add", offset=20)[1]["recap"]
    (tmp_path / "one.jsonl").write_text(request(f"{server}/api/streams/{stream}/chapters?format=training")[1])
    [document] = read_split(tmp_path, "train")
    assert " ".join(line.text for line in document.lines) == TEXT and len(document.lines) < 50
    starts = [(document.offsets()[line], document.lines[line].title) for line in document.boundaries()]
    assert starts == [(chapter["offset"], chapter["title"]) for chapter in chapters[1:]]

    async def packed(http):
        async with http.get("/api/corrections") as answer:
            return await answer.read()

    zipfile.ZipFile(io.BytesIO(with_client(server, packed))).extractall(tmp_path)
    assert document.lines in [found.lines for found in read_split(tmp_path / "corrections", "train")]


def test_chaptering_again_gives_what_a_new_upload_would(server):
    def outline(detail):
        names = ("offset", "start", "end", "title", "kind", "agenda_item")
        return [[chapter[name] for name in names] for chapter in detail["recap"]]

    lines = news_lines([0, 1, 2, 3, 4, 2, 0])
    lines.insert(3, '{"type": "break", "title": "Shelters"}')
    choices = {
        "granularity": "fine",
        "pace": 20,
        "profile": "news",
        "agenda": ["Interest rates", "Football"],
    }
    before = upload(server, "again", lines, profile="meeting", granularity="coarse")
    again = edit(server, "again", type="rechapter", **choices)[1]
    assert outline(again) == outline(upload(server, "anew", lines, **choices)) != outline(before)
    assert again["choices"] == choices | {"language": None}


def test_a_live_stream_can_be_edited_and_goes_on(server):
    async def talk(http):
        async with http.ws_connect("/api/live?stream=on-the-fly") as socket:
            await send(socket, news_lines()[:20])
            await until(lambda: request(f"{server}/api/streams/on-the-fly")[1].get("chapters", 0) > 1)
            current = request(f"{server}/api/streams/on-the-fly")[1]["current"]
            assert (
                edit(server, "on-the-fly", type="rename", offset=current["offset"], title="Mine")[1]["title"]
                == "Mine"
            )
            assert edit(server, "on-the-fly", type="add", offset=7)[0] == 200
            assert edit(server, "on-the-fly", type="rechapter")[0] == 400
            assert request(f"{server}/api/streams/on-the-fly", method="DELETE")[0] == 409
            await send(socket, news_lines()[20:])
            return current["offset"], [event for event in await finish(socket) if event["type"] == "boundary"]

    renamed, boundaries = with_client(server, talk)
    chapters = {
        chapter["offset"]: chapter for chapter in request(f"{server}/api/streams/on-the-fly")[1]["recap"]
    }
    assert list(chapters) == sorted({0, 7, *(boundary["offset"] for boundary in boundaries)})
    assert chapters[renamed]["title"] == "Mine"


def test_the_search_forgives_case_accents_spaces_and_order(server):
    for name in ("Radio Zürich", "Tromsø-Oslo_1"):
        upload(server, name, ['{"text": "Hello."}'])
    for search, name in (
        ("zurich", "Radio Zürich"),
        ("oslo+", "Tromsø-Oslo_1"),
        ("OSLO+tromso", "Tromsø-Oslo_1"),
    ):
        assert [found["stream"] for found in request(f"{server}/api/streams?search={search}")[1]] == [name]
    assert request(f"{server}/api/streams?search=%25")[1] == []
