import re

import msgspec
import pytest
from click.testing import CliRunner

from segue.bench import peers, targets
from segue.bench.speech import Reel, take_turns, words_in
from segue.cli import main
from segue.evaluation.metrics import summarise, tally
from tests.speech import newscast


@pytest.fixture
def corpora(tmp_path):
    for name in ("ami", "icsi", "voa_newscasts"):
        (tmp_path / name / "dev").mkdir(parents=True)
        (tmp_path / name / "dev" / "one.jsonl").write_bytes(
            msgspec.json.Encoder().encode_lines(newscast().lines)
        )
    return tmp_path


def test_the_command_prints_speeds_and_marks_what_it_did_not_run(corpora):
    arguments = ["bench", str(corpora), "--only", "fast", "--section", "matrix", "--scale", "0.002"]
    result = CliRunner().invoke(main, arguments)
    assert result.exit_code == 0, result.output
    assert re.search(r"\| fast \| word \| [\d,]+ \| [\d,]+ \| [\d,]+ \(20\) \|", result.stdout)
    assert re.search(r"`fast`: memory per open stream \| under 100 KB \| \S+ KB", result.stdout)
    assert "| `segue --help` | under 0.2 s | not run |" in result.stdout


def test_a_missing_corpus_or_broker_is_named_at_once(corpora, tmp_path_factory):
    assert "ami" in CliRunner().invoke(main, ["bench", str(tmp_path_factory.mktemp("empty"))]).stderr
    assert "--bootstrap" in CliRunner().invoke(main, ["bench", str(corpora), "--section", "kafka"]).stderr


@pytest.mark.parametrize("kind", ["utterance", "word"])
def test_streams_take_turns_with_their_own_speech_on_a_running_clock(kind):
    reel = Reel([newscast()])
    events = take_turns([reel.play(number, kind, clock=100) for number in range(3)], 3000)
    assert words_in(events) >= 3000
    assert [event.stream for event in events[:6]] == list("012012")
    assert len({" ".join(event.text for event in events[number:30:3]) for number in range(3)}) == 3
    starts = [event.start for event in events[::3]]
    assert starts == sorted(starts)
    assert words_in(events[::3]) / (starts[-1] - 100) == pytest.approx(2.6, rel=0.15)


def test_a_target_is_met_only_on_its_own_side_of_the_bound():
    table = targets.table({"help": 0.25, "fast, cold": 0.5, "kafka, events": 39_000, "kafka, share": 0.9})
    assert re.findall(r"\| ([^|]+) \| (yes|no) \|", table) == [
        ("90%", "yes"),
        ("39,000", "no"),
        ("0.5 s", "yes"),
        ("0.25 s", "no"),
    ]


@pytest.fixture
def static_vectors(monkeypatch):
    """A real model2vec model on MiniLM's own token table, which spares the half minute of distilling one."""
    import numpy as np
    from model2vec import StaticModel

    from segue.models.encoder import MINILM, read_tokenizer
    from segue.models.pretrained import converted

    folder = converted(*MINILM)
    model = StaticModel(
        np.load(folder / "tokens.npy"), read_tokenizer(folder / "tokenizer.json"), normalize=True
    )
    monkeypatch.setattr(peers, "_static_model", lambda: model)


@pytest.mark.parametrize("name", peers.SEGMENTERS)
def test_each_peer_finds_topics_in_an_easy_newscast(name, static_vectors):
    peer, document = peers.SEGMENTERS[name], newscast()
    results = [peer.segment(document, value) for value in peer.values]
    assert max(summarise([tally(document, found.offsets)]).f1 for found in results) >= 0.4
    if peer.news_only:
        assert 0 < max(delay for found in results for delay in found.delays) < 30
