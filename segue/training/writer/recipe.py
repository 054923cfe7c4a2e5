"""One pass of LoRA over labelled chapters, sized for one CPU core."""

import random
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file
from torch import Tensor, nn
from tqdm import tqdm
from transformers import AutoTokenizer, T5ForConditionalGeneration

from segue.corpora.articles import as_recognised
from segue.corpora.chapter_labels import Label
from segue.corpora.documents import read_records
from segue.models.title_model import shipped_titles
from segue.models.writer_model import BASE
from segue.writer.prompt import title_prompt

RANK = 8
BATCH = 4
PEAK_RATE = 2e-3
WARM_UP = 20
# No gradient passes through the encoder's lower layers, which saves a third of the time.
TUNED = re.compile(r"encoder\.block\.(8|9|10|11)\.|decoder\.block\.")
CHECKPOINT_STEPS = 50
_CUT = re.compile(r" \.\.\. |(?<=[a-z0-9][a-z0-9][a-z0-9][.?!]) ")


class LowRank(nn.Module):
    """A frozen layer plus `up @ down`."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.weight = layer.weight
        self.down = nn.Parameter(torch.randn(RANK, layer.in_features) * (3 * layer.in_features) ** -0.5)
        self.up = nn.Parameter(torch.zeros(layer.out_features, RANK))

    def forward(self, values: Tensor) -> Tensor:
        return nn.functional.linear(values, self.weight) + values @ self.down.T @ self.up.T


def examples(labels: Path, rng: random.Random) -> Iterator[tuple[str, str]]:
    """Prompts and titles. Some prompts lose their capitals and stops, as feeds do, and the titles do not."""
    lexicon = shipped_titles().lexicon("en")
    for label in read_records(labels, Label):
        if label.kind == "topic":
            sentences, chance = _CUT.split(label.excerpt), rng.random()
            if chance < 0.15:
                sentences = [as_recognised(sentence) for sentence in sentences]
            elif chance < 0.35:
                sentences = [sentence.lower() for sentence in sentences]
            yield title_prompt(sentences, lexicon), label.title


def train(labels: Path, out: Path) -> None:
    """Write the low-rank difference to the file `out`."""
    rng = random.Random(0)
    torch.manual_seed(0)
    tokenizer: Any = AutoTokenizer.from_pretrained(BASE[0], revision=BASE[1])
    model: Any = T5ForConditionalGeneration.from_pretrained(BASE[0], revision=BASE[1])
    model.requires_grad_(False).eval()
    for name, layer in list(model.named_modules()):
        if isinstance(layer, nn.Linear) and TUNED.match(name):
            model.set_submodule(name, LowRank(layer))
        elif name.endswith(".act"):
            model.set_submodule(name, nn.GELU("tanh"))
    tuned = {name: value for name, value in model.named_parameters() if value.requires_grad}

    pairs = list(examples(labels, rng))
    rng.shuffle(pairs)
    # Prompts of about one length need little padding, and a batch still mixes the corpora.
    pairs.sort(key=lambda pair: len(tokenizer(pair[0]).input_ids) // 4)
    batches = [pairs[start : start + BATCH] for start in range(0, len(pairs), BATCH)]
    rng.shuffle(batches)
    optimiser = torch.optim.AdamW(tuned.values(), PEAK_RATE, (0.9, 0.98), weight_decay=0, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / WARM_UP, 1 - step / len(batches))
    )
    for step, batch in enumerate(progress := tqdm(batches), 1):
        prompts, titles = zip(*batch, strict=True)
        targets = tokenizer(list(titles), padding=True, return_tensors="pt").input_ids
        inputs = tokenizer(list(prompts), padding=True, return_tensors="pt")
        loss = model(**inputs, labels=targets.masked_fill(targets == 0, -100), use_cache=False).loss
        loss.backward()
        nn.utils.clip_grad_norm_(tuned.values(), 1.0)
        optimiser.step()
        schedule.step()
        optimiser.zero_grad()
        progress.set_postfix(loss=loss.item(), refresh=False)
        if step % CHECKPOINT_STEPS == 0 or step == len(batches):
            save_file({name: value.detach().half() for name, value in tuned.items()}, out)
