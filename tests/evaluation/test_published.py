"""A back catalogue, as `segue eval` and `segue train` read it."""

import json

import pytest

from segue.corpora.documents import read_split
from segue.schemas import BadEvent
from segue.schemas.times import full_stamp, short_stamp
from tests.speech import newscast
from tests.training.test_fused import figures, segue

NEWS = newscast()
STARTS = [0, *(NEWS.lines[line].start for line in NEWS.boundaries())]
TITLES = ["Opening", "Two & more", "Third", "Fourth", "Café"]
CHAPTERS = list(zip(STARTS, TITLES, strict=True))


def cues(rows):
    return "WEBVTT\n\n" + "".join(
        f"{full_stamp(round(start * 1000))} --> {full_stamp(round(end * 1000))}\n{text}\n\n"
        for start, end, text in rows
    )


FILES = {
    "ep 1.youtube.txt": "\n".join(f"{short_stamp(start)} {title}" for start, title in CHAPTERS),
    "EP 1.Chapters.TXT": "\ufeffOur show, live at 8:30 each night!\r\n\r\nChapters:\r\n"
    + "".join(f"- ({short_stamp(start)}) – {title}\r\n" for start, title in CHAPTERS),
    "ep 1.description": "\n".join(f"{title} - 0:0{short_stamp(start)}" for start, title in CHAPTERS),
    "ep 1.chapters.vtt": cues((start, start + 9, title.replace("&", "&amp;")) for start, title in CHAPTERS),
    "ep 1.chapters.json": json.dumps(
        {
            "version": "1.2.0",
            "chapters": [{"startTime": start, "title": title} for start, title in CHAPTERS]
            + [
                {"startTime": 20, "img": "art.png", "toc": False},
                {"startTime": 9999, "title": "Past the end"},
            ],
        }
    ),
}


@pytest.fixture
def show(tmp_path):
    folder = tmp_path / "show"
    folder.mkdir()
    (folder / "ep 1.en.vtt").write_text(cues((line.start, line.end, line.text) for line in NEWS.lines))
    (folder / "unlabelled.txt").write_text("An episode with no chapters.")
    return folder


@pytest.mark.parametrize("name", FILES)
def test_each_kind_of_chapter_file_labels_the_transcript(show, name):
    (show / name).write_bytes(FILES[name].encode())
    (document,) = read_split(show, "dev")
    assert [document.lines[line].start for line in document.boundaries()] == STARTS[1:]
    assert [line.title for line in document.lines if line.title] == TITLES


def test_the_commands_take_a_catalogue(show, tmp_path):
    (show / "ep 1.youtube.txt").write_text(FILES["ep 1.youtube.txt"], "utf-8")
    segue("train", show, "--model", "fast", "--profile", "news", "--out", tmp_path / "model")
    (row,) = figures(show, "--profile", "news", "--model", tmp_path / "model")
    assert row["f1"] > 0.8


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("ep 2.youtube.txt", "0:00 Start", "no transcript of the same name"),
        ("ep 1.youtube.txt", "Thanks for watching", "lists no chapters"),
        ("ep 1.chapters.json", '{"chapters": [{"title": "No time"}]}', "startTime"),
        ("unlabelled.youtube.txt", "0:00 Start", "needs times"),
        ("notes.md", "", "NAME.youtube.txt"),
    ],
)
def test_a_catalogue_that_cannot_be_read_says_why(show, name, text, cause):
    (show / name).write_text(text)
    with pytest.raises(BadEvent, match=cause):
        read_split(show, "dev")
