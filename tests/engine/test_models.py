import os
import shutil
import subprocess
import sys

import huggingface_hub
import numpy as np
import pytest
import torch
import transformers
from platformdirs import user_cache_path

from segue import Engine, Options
from segue.models.encoder import MINILM, Encoder
from segue.models.folders import SHIPPED
from segue.schemas import BadModel
from tests.speech import STORIES

TEXTS = [text for story in STORIES for text in story]


def test_the_quantised_encoder_agrees_with_torch():
    model = transformers.AutoModel.from_pretrained(MINILM[0], revision=MINILM[1])
    encoder = Encoder(*MINILM)
    with torch.no_grad():
        exact = torch.stack(
            [model(torch.tensor([encoder.tokenizer.encode(text).ids]))[0][0].mean(0) for text in TEXTS]
        )
    assert torch.cosine_similarity(exact, torch.from_numpy(encoder.embed(TEXTS))).mean() > 0.98


def test_a_vector_does_not_depend_on_its_batch():
    encoder = Encoder(*MINILM)
    # Another encoder, since the first would remember its vectors.
    assert np.array_equal(
        Encoder(*MINILM).embed(TEXTS), np.concatenate([encoder.embed([text]) for text in TEXTS])
    )


def test_serving_and_converting_the_encoder_import_no_torch(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HOME", str(huggingface_hub.constants.HF_HOME))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    script = """
import sys
from segue import Engine, Options, Utterance
for method in ("fused", "bilstm", "m3seg"):
    engine = Engine(Options(method=method))
    assert engine.process([Utterance("hello there")]) + engine.finish()
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
    assert list(tmp_path.glob("segue/encoders/*/encoder.onnx"))


def test_the_shipped_models_are_under_forty_megabytes():
    assert sum(path.stat().st_size for path in SHIPPED.rglob("*") if path.is_file()) < 40e6


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda folder: (folder / "model.json").unlink(), "no model in"),
        (lambda folder: (folder / "model.json").write_text('{"format": 9, "method": "fused"}'), "upgrade"),
        (
            lambda folder: (folder / "model.json").write_text('{"format": 1, "method": "bilstm"}'),
            "--method bilstm",
        ),
        (lambda folder: (folder / "cues.npy").unlink(), "incomplete"),
        (lambda folder: (folder / "tokenizer.json").unlink(), "tokenizer"),
        (lambda folder: (folder / "judge.onnx").write_text("?"), "cannot load"),
    ],
)
def test_a_bad_model_folder_names_the_cause(tmp_path, spoil, cause):
    folder = shutil.copytree(SHIPPED / "fast", tmp_path / "model")
    spoil(folder)
    with pytest.raises(BadModel, match=cause):
        Engine(Options(model=str(folder)))


def test_a_run_with_cached_models_opens_no_connection_and_leaves_no_device_id(tmp_path):
    Encoder(*MINILM)
    transformers.AutoTokenizer.from_pretrained(MINILM[0])
    transformers.AutoModel.from_pretrained(MINILM[0])
    (tmp_path / "segue").symlink_to(user_cache_path("segue"))
    script = f"""
import sys
sys.addaudithook(lambda event, what: event in ("socket.connect", "socket.getaddrinfo") and print(event, what))
from segue import Engine, Utterance
from segue.models.torch_encoder import Pretrained
import faster_whisper.vad, huggingface_hub
engine = Engine()
assert engine.process([Utterance("hello there")]) + engine.finish()
faster_whisper.vad.get_vad_model()
Pretrained("{MINILM[0]}").embed(["hello there"])
assert huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY
"""
    # This process has imported Segue, and so has the variables that the other must set for itself.
    environment = {name: value for name, value in os.environ.items() if "TELEMETRY" not in name}
    environment |= {
        "HOME": str(tmp_path),
        "XDG_CACHE_HOME": str(tmp_path),
        "HF_HOME": huggingface_hub.constants.HF_HOME,
    }
    run = subprocess.run(
        [sys.executable, "-c", script], env=environment, capture_output=True, text=True, check=True
    )
    assert run.stdout == ""
    assert [path.name for path in tmp_path.iterdir()] == ["segue"]
