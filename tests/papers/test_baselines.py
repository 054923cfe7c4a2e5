import numpy as np
import pytest
import torch
import transformers
from msgspec.structs import replace

from segue.corpora.documents import Document, Line
from segue.evaluation.baselines import BASELINES
from segue.evaluation.baselines.c99 import c99
from segue.evaluation.baselines.causal_lm import line_losses
from segue.evaluation.metrics import tally
from segue.models.encoder import MINILM
from segue.models.torch_encoder import load_pretrained
from tests.speech import newscast

# Each story three times over, which gives the windows of these baselines room.
LONG = newscast([story for story in range(5) for _ in range(3)])
LONG.lines = [
    replace(
        line, boundary=line.boundary and line.text not in [earlier.text for earlier in LONG.lines[:number]]
    )
    for number, line in enumerate(LONG.lines)
]


@pytest.fixture(scope="module")
def language_model(tmp_path_factory):
    """A real GPT-2, tiny and untrained."""
    folder = tmp_path_factory.mktemp("model")
    tokenizer = transformers.AutoTokenizer.from_pretrained(MINILM[0])
    torch.manual_seed(0)
    config = transformers.GPT2Config(vocab_size=len(tokenizer), n_embd=8, n_layer=1, n_head=1)
    transformers.GPT2LMHeadModel(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


@pytest.mark.parametrize(
    "name", ["texttiling", "c99", "c99-lsa", "topictiling", "texttiling-bert", "kernelcpd"]
)
def test_it_finds_plain_topic_changes(name):
    (found,) = BASELINES[name]([LONG], train=[LONG])
    result = tally(replace(LONG, profile="meeting"), found)
    assert result.matched >= 3
    assert result.found <= 10


@pytest.mark.parametrize("name", BASELINES)
def test_it_never_reads_the_labels(name, language_model):
    unlabelled = replace(LONG, lines=[Line(line.text) for line in LONG.lines])
    found = BASELINES[name]([LONG], language_model=language_model)
    assert found == BASELINES[name]([unlabelled], language_model=language_model)
    assert set(found[0]) <= set(LONG.offsets()[1:-1])
    assert bool(found[0]) == (name != "none")


@pytest.mark.parametrize("name", BASELINES)
def test_it_takes_documents_of_almost_nothing(name, language_model):
    documents = [Document("a", [Line("hello there")]), Document("b", [Line("")]), newscast([0])]
    assert BASELINES[name](documents, language_model=language_model)[:2] == [[], []]


def test_c99_cuts_between_blocks_of_similarity():
    topic = np.repeat([0, 1, 2], [7, 4, 9])
    assert c99((topic[:, None] == topic).astype(float), 2) == [7, 11]


def test_a_lines_loss_is_the_models_own(language_model):
    model, tokenizer = load_pretrained("AutoModelForCausalLM", language_model)
    texts = ["good evening", "the river burst its banks"]
    tokens = tokenizer(" ".join(texts), add_special_tokens=False, return_tensors="pt")["input_ids"]
    expected = model(input_ids=tokens, labels=tokens.masked_fill(torch.arange(7) < 2, -100)).loss
    assert line_losses(model, tokenizer, texts)[1] == pytest.approx(expected.item(), abs=1e-4)
