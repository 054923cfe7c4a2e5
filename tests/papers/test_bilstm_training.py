import json
import random

import numpy as np
import pytest
import torch
from click.testing import CliRunner
from gensim.models import FastText
from gensim.models.fasttext import save_facebook_model

from segue import Options
from segue.cli import main
from segue.evaluation.live import run_live
from segue.methods.bilstm.lexicon import plain_words
from segue.models.encoder import MINILM
from segue.schemas import BadOptions
from segue.training.bilstm.fit import Fit, Source
from segue.training.bilstm.network import Bilstm, export, flipped_sigmoid_loss, read_network, softmin_loss
from segue.training.bilstm.recipe import Recipe
from segue.training.bilstm.samples import batches
from segue.training.bilstm.train import read_folder
from segue.training.bilstm.vectors import make_lexicons
from tests.speech import newscast


def train(*arguments):
    return CliRunner().invoke(main, ["train", "--method", "bilstm", *map(str, arguments)])


def test_a_folder_of_text_files_becomes_a_model(tmp_path, articles):
    for number, article in enumerate(articles):
        (tmp_path / f"{number}.TXT").write_bytes("\r\n".join(article).encode("utf-8-sig"))
    out = tmp_path / "model"
    heads = ["--head", "fsig", "--head", "smin"]
    result = train("--articles", tmp_path, "--out", out, "--language", "en-GB", "--rounds", 1, *heads)
    assert result.exit_code == 0, result.output
    assert "held-out articles" in result.output
    assert not list(out.glob("unfinished*"))
    for head in ("fsig", "smin"):
        (found,) = run_live(
            [newscast()], Options(method="bilstm", model=str(out), variant=head, profile="news")
        )
        assert found.tally.matched >= 3


def test_bad_articles_are_named(tmp_path):
    (tmp_path / "one.txt").write_text("Only one article.")
    arguments = ["--articles", tmp_path, "--out", tmp_path / "model"]
    assert "--language" in train(*arguments).output
    assert "found 1 articles" in train(*arguments, "--language", "en").output
    (tmp_path / "two.txt").write_bytes("déjà".encode("latin-1"))
    assert "two.txt cannot be read as UTF-8" in train(*arguments, "--language", "en").output


def test_json_lines_hold_an_article_each(tmp_path):
    (tmp_path / "a.jsonl").write_text(
        "\n".join(json.dumps({"text": text}) for text in ["One. Two.", "", "Six."])
    )
    assert read_folder(tmp_path) == [["One.", "Two."], ["Six."]]


@pytest.mark.parametrize("name", ["skipgram", "words.vec", "words.bin", "fasttext.bin"])
def test_vectors_come_from_any_source(tmp_path, articles, name):
    source = name
    if name != "skipgram":
        texts = [[*plain_words(" ".join(article)), "Elsewhere"] for article in articles]
        model, source = FastText(texts, vector_size=24, bucket=100, epochs=2, workers=1), str(tmp_path / name)
        if name == "fasttext.bin":
            save_facebook_model(model, source)
        else:
            model.wv.save_word2vec_format(source, binary=name.endswith(".bin"))
    (lexicon,) = make_lexicons([articles], Recipe("en", source))
    assert lexicon.table.shape[1] == 200
    assert np.isfinite(lexicon.table).all()
    assert "the" in lexicon.stop_words
    assert ("elsewhere" in lexicon.words) == (name != "skipgram")


def test_a_file_that_holds_no_vectors_is_refused(tmp_path, articles):
    (tmp_path / "words.vec").write_text("not vectors\n")
    with pytest.raises(BadOptions, match="not word2vec"):
        make_lexicons([articles], Recipe("en", str(tmp_path / "words.vec")))


def test_a_resumed_run_ends_as_an_unbroken_one(tmp_path, articles):
    lexicons = make_lexicons([articles[:16], articles[16:32]], Recipe("en", MINILM[0]))
    sources = [
        Source(
            torch.from_numpy(lexicon.table), [list(map(lexicon.rows, article)) for article in articles[:16]]
        )
        for lexicon in lexicons
    ]

    def fit(folder, rounds):
        return (
            Fit("fsig", Recipe("en", rounds=rounds), tmp_path / folder).run(sources, sources[0]).state_dict()
        )

    halfway = fit("broken", 1)
    torch.testing.assert_close(fit("broken", 2), unbroken := fit("whole", 2), rtol=0, atol=0)
    assert not torch.equal(halfway["projection.weight"], unbroken["projection.weight"])


@pytest.mark.parametrize(("head", "most"), [("smin", 1), ("fsig", 3)])
def test_samples_are_labelled_where_articles_meet(head, most):
    articles = [[[number] * 9] * 6 for number in range(20)]
    for batch in batches(articles, head, 4, 0.5, random.Random(0)):
        joins = batch.rows[1:] != batch.rows[:-1]
        np.testing.assert_array_equal(batch.targets[:-1] == 1, joins)
        assert 0 < joins.sum(axis=0).max() <= most


@pytest.mark.parametrize("loss", [flipped_sigmoid_loss, softmin_loss])
def test_a_low_dot_product_means_a_boundary(loss):
    targets, weights = torch.tensor([[0.0], [1.0], [0.0]]), torch.ones(3, 1)
    assert loss(5 - 10 * targets, targets, weights) < 0.1 < 5 < loss(10 * targets - 5, targets, weights)


def test_an_export_keeps_the_weights(tmp_path):
    network = Bilstm()
    export(network, tmp_path, "fsig")
    torch.testing.assert_close(
        read_network(tmp_path, "fsig").state_dict(), network.state_dict(), rtol=1e-3, atol=1e-6
    )
