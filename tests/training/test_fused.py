"""`segue train` and `segue eval`, on small made-up corpora."""

import json
import random
from pathlib import Path

import msgspec
import numpy as np
import pytest
import torch
from click.testing import CliRunner

from segue.cli import main
from segue.methods.fused.features import CUE_SLOTS, LEAD_IN, PAST
from segue.models.encoder import MINILM
from segue.models.folders import SHIPPED
from segue.models.runtime import Network
from segue.training.checkpoints import Checkpoint
from segue.training.fused import fit
from segue.training.fused.folder import read_networks
from tests.speech import STORIES, newscast

RECIPE = f"""
encoder = "{MINILM[0]}"
revision = "{MINILM[1]}"
steps = 60
learning_rate = 0.01
segment_encoder_steps = 3
cue_documents = 2
splice_share = 0.1
dev = ["bulletins"]
wall_documents.bulletins = 1
corpora.bulletins = {{ share = 1, degraded = 1, splices = 2 }}
articles."articles.jsonl" = {{ language = "en", share = 0.3, bulletins = 6, degraded = 1 }}
"""


def segue(*arguments):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def figures(*arguments):
    return [json.loads(line) for line in segue("eval", "--json", *arguments).splitlines()]


def write_corpus(folder, relabel=lambda line: None):
    rng = random.Random(0)
    for split, count in (("train", 8), ("dev", 3)):
        (folder / split).mkdir(parents=True)
        for number in range(count):
            lines = newscast(rng.sample(range(5), 5)).lines
            for line in lines:
                relabel(line)
            (folder / split / f"{number}.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(lines))
    return folder


@pytest.fixture
def corpora(tmp_path):
    write_corpus(tmp_path / "bulletins")
    (tmp_path / "articles.jsonl").write_text(
        "\n".join(json.dumps({"text": " ".join(story)}) for story in STORIES * 3)
    )
    (tmp_path / "recipe.toml").write_text(RECIPE)
    return tmp_path


def test_a_recipe_and_a_seed_give_one_model_even_if_interrupted(corpora, monkeypatch):
    command = ["train", corpora, "--recipe", corpora / "recipe.toml", "--seed", 3, "--out"]
    segue(*command, corpora / "whole")
    (row,) = figures(corpora / "bulletins", "--profile", "news", "--model", corpora / "whole")
    assert row["f1"] > 0.8

    save = Checkpoint.save
    with monkeypatch.context() as patch:
        patch.setattr(fit, "CHECKPOINT_EVERY", 40)
        patch.setattr(Checkpoint, "save", lambda *arguments: save(*arguments) or exit(130))
        assert CliRunner().invoke(main, list(map(str, [*command, corpora / "resumed"]))).exit_code == 130
    assert (corpora / "resumed/checkpoint.safetensors").exists()
    segue(*command, corpora / "resumed")
    for name in ("weights.safetensors", "model.json"):
        assert (corpora / "whole" / name).read_bytes() == (corpora / "resumed" / name).read_bytes()


def test_a_model_starts_from_its_parent(corpora):
    recipe = 'parent = "default"' + RECIPE.replace("steps = 60", "steps = 1").replace("0.01", "0.0001")
    (corpora / "recipe.toml").write_text(recipe)
    segue("train", corpora, "--recipe", corpora / "recipe.toml", "--out", corpora / "model")
    (row,) = figures(corpora / "bulletins", "--profile", "news", "--model", corpora / "model")
    assert row["f1"] > 0.7


def test_a_folder_of_the_first_release_can_be_fine_tuned(corpora):
    released = Path(__file__).parents[1] / "promises/released/model"
    segue(
        "train", corpora / "bulletins", "--model", released, "--profile", "news", "--out", corpora / "model"
    )
    (row,) = figures(corpora / "bulletins", "--profile", "news", "--model", corpora / "model")
    assert row["f1"] > 0.8


def test_fine_tuning_learns_a_users_own_kind_of_boundary(tmp_path):
    def at_they(line):
        line.boundary = line.text.startswith("They")

    corpus = write_corpus(tmp_path / "own", at_they)
    segue("train", corpus, "--model", "fast", "--profile", "news", "--out", tmp_path / "model")
    before, after = (
        figures(corpus, "--profile", "news", "--model", model)[0] for model in ("fast", tmp_path / "model")
    )
    assert after["pk"] < before["pk"] - 0.05


def test_fine_tuning_with_no_labels_says_so(tmp_path):
    corpus = write_corpus(tmp_path / "own", lambda line: setattr(line, "boundary", False))
    result = CliRunner().invoke(main, ["train", str(corpus), "--out", str(tmp_path / "model")])
    assert result.exit_code == 1
    assert '"boundary": true' in result.stderr


def test_eval_reports_feeds_baselines_calibration_and_the_delay_curve(corpora):
    plot = corpora / "delay.png"
    table = segue(
        "eval",
        corpora,
        "--model",
        "fast",
        "--feeds",
        "--baseline",
        "none",
        "--calibration",
        "--delay-curve",
        plot,
    )
    for expected in (
        "WD",
        "Count ratio",
        "No-boundary Pk",
        "word-errors",
        "auto profile",
        "offline",
        "Share right",
    ):
        assert expected in table
    assert plot.read_bytes().startswith(b"\x89PNG")
    ours, none = figures(corpora, "--profile", "news", "--baseline", "none")
    assert (ours["f1"], none["f1"], none["pk"]) == (pytest.approx(1, abs=0.1), 0, none["floor"])


@pytest.mark.parametrize("name", ["default", "fast", "multilingual"])
def test_the_exported_networks_agree_with_torch(name):
    torch.manual_seed(0)
    model = read_networks(SHIPPED / name)
    units = {
        "vectors": torch.randn(9, 5, model.reader.topic.in_features) * 0.05,
        "cues": torch.randint(500, (9, 5, CUE_SLOTS)),
        "signals": torch.rand(9, 5, model.reader.signals),
        "hidden": torch.rand(1, 5, model.reader.lstm.hidden_size),
        "cell": torch.rand(1, 5, model.reader.lstm.hidden_size),
    }
    window, rated = PAST + 12, LEAD_IN + 12
    views = {
        "topics": torch.randn(3, window, model.reader.topic.out_features) * 22,
        "local": torch.randn(3, rated, model.reader.guesses.in_features) * 50,
        "words": torch.randint(20, (3, window)).float(),
        "content": torch.randint(8, (3, window)).float(),
        "links": (torch.rand(3, rated, window) < 0.05).float(),
    }
    with torch.no_grad():
        for graph, inputs, expected in (
            ("reader", units, model.reader(**units)),
            ("projector", {"vectors": units["vectors"][0]}, [model.reader.project(units["vectors"][0])]),
            ("judge", views, [model.judge(**views)]),
        ):
            exported = Network(SHIPPED / name / f"{graph}.onnx")(
                **{key: value.numpy() for key, value in inputs.items()}
            )
            for got, wanted in zip(exported, expected, strict=True):
                np.testing.assert_allclose(got, wanted.numpy(), atol=1e-3)
