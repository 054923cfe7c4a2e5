import json

import numpy as np
import pytest
from click.testing import CliRunner

from segue import Options
from segue.cli import main
from segue.evaluation.live import run_live
from segue.evaluation.sweep import Sweep
from segue.evaluation.tables.cache import CachedEncoder
from segue.methods import bilstm
from segue.models.encoder import MINILM
from tests.speech import newscast


def segue(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


def test_tables_are_written_with_the_papers_figures_beside_ours(corpora, tmp_path):
    names = ["bilstm-broadcasts", "m3seg-ablations", "m3seg-delta", "m3seg-live"]
    only = [part for name in names for part in ("--only", name)]
    places = ["--out", tmp_path, "--cache", tmp_path / "cache"]
    result = segue("tables", corpora, *only, *places, "--encoder", MINILM[0], "--documents", 1)
    assert result.exit_code == 0, result.output
    for name in names:
        assert (tmp_path / f"{name}.md").read_text() in result.output
    assert "| voa_newscasts | RNN-FSIG, live | 1 |" in result.output
    assert ".363 | .379" in result.output
    assert (tmp_path / "m3seg-delta.png").read_bytes().startswith(b"\x89PNG")


def test_tables_need_a_corpus(tmp_path):
    assert "holds none of the corpora" in segue("tables", tmp_path, "--out", tmp_path).output


def test_cached_embeddings_need_no_encoder(tmp_path):
    texts = ["rain", 'it\'s; "odd"', "rain"]
    vectors = CachedEncoder(tmp_path, MINILM[0]).embed(texts, "max")
    again = CachedEncoder(tmp_path, MINILM[0])
    np.testing.assert_array_equal(again.embed(texts, "max"), vectors)
    assert not np.array_equal(again.embed(texts, "cls"), vectors)
    assert "_encoder" not in vars(again)


def test_a_sweep_gives_what_the_engine_gives_at_that_threshold():
    options, documents = Options(method="bilstm", profile="news"), [newscast(), newscast([3, 1])]
    sweep = Sweep(documents, options, bilstm.load(options))
    for threshold in (0.001, 0.9):
        results = run_live(documents, Options(method="bilstm", profile="news", threshold=threshold))
        assert sweep.tallies(np.log(threshold / (1 - threshold))) == [result.tally for result in results]


@pytest.mark.parametrize("flags", [["--method", "m3seg"], ["--method", "bilstm", "--activations"]])
def test_a_plot_shows_found_and_labelled_boundaries(corpora, tmp_path, flags):
    result = segue("plot", corpora / "ami/dev/0.jsonl", "--out", tmp_path / "plot.svg", *flags)
    assert result.exit_code == 0, result.output
    picture = (tmp_path / "plot.svg").read_text()
    assert "found" in picture
    assert "labelled" in picture
    assert ("backward LSTM" in picture) == ("--activations" in flags)


def test_a_streams_name_stays_text(tmp_path):
    events = [{"stream": r"$\bad$", "text": line.text} for line in newscast([0]).lines]
    (tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, events)))
    result = segue("plot", tmp_path / "in.jsonl", "--out", tmp_path / "plot.svg", "--method", "bilstm")
    assert result.exit_code == 0, result.output
    assert "labelled" not in (tmp_path / "plot.svg").read_text()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--out", "plot.png", "--method", "m3seg", "--activations"], "needs --method bilstm"),
        (["--out", "plot.png", "--method", "bilstm", "--stream", "other"], "too little speech"),
        (["--out", "plot.xyz", "--method", "bilstm"], "cannot write"),
    ],
)
def test_a_plot_that_cannot_be_made_says_why(corpora, tmp_path, monkeypatch, flags, message):
    monkeypatch.chdir(tmp_path)
    assert message in segue("plot", corpora / "ami/dev/0.jsonl", *flags).output
