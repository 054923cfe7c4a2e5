"""Fine-tunes the sentence encoder into the reviewer, on the gaps that the judge finds hard."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from torch import Tensor, nn
from torch.nn import functional
from tqdm import tqdm

from segue.engine import Options
from segue.engine.scorer import Scorer
from segue.methods.fused.lexicon import Lexicon
from segue.methods.fused.reviewer import FILES, SIDE_TOKENS, Pair, pair
from segue.models.bert import quantised_bert
from segue.models.encoder import Encoder
from segue.training.checkpoints import Checkpoint
from segue.training.fused.dataset import unit_labels
from segue.training.fused.recipe import Recipe
from segue.training.fused.recording import record
from segue.training.fused.sources import Source

PAIRS_PER_STEP = 32
LEARNING_RATES = (1e-4, 2e-3)
CHECKPOINT_EVERY = 50

Example = tuple[Pair, float]


class CrossEncoder(nn.Module):
    def __init__(self, name: str, revision: str | None = None) -> None:
        super().__init__()
        # One pass over the data is too little to overfit, and dropout is slow on a CPU.
        self.bert = transformers.AutoModel.from_pretrained(
            name, revision=revision, attention_probs_dropout_prob=0.0, hidden_dropout_prob=0.0
        )
        self.bert.pooler = None
        self.bert.embeddings.word_embeddings.requires_grad_(False)
        self.head = nn.Linear(self.bert.config.hidden_size, 1)

    def forward(self, pairs: Sequence[Pair], half_precision: bool = False) -> Tensor:
        device = self.head.weight.device
        lengths = torch.tensor(
            [(len(before), len(before) + len(after)) for before, after in pairs], device=device
        )
        ids = nn.utils.rnn.pad_sequence(
            [torch.tensor(before + after) for before, after in pairs], batch_first=True
        )
        places = torch.arange(ids.shape[1], device=device)
        present = places < lengths[:, 1:]
        with torch.autocast(device.type, torch.bfloat16, enabled=half_precision):
            states = self.bert(
                ids.to(device), attention_mask=present, token_type_ids=(places >= lengths[:, :1]).long()
            )[0]
        logits: Tensor = self.head((states.float() * present[:, :, None]).sum(1) / lengths[:, 1:])
        return logits[:, 0]

    def write(self, folder: Path) -> None:
        weights = {name: value.cpu().numpy() for name, value in self.bert.state_dict().items()}
        (folder / FILES[0]).write_bytes(quantised_bert(self.bert.config.to_dict(), weights))
        np.savez(
            folder / FILES[1],
            positions=weights["embeddings.position_embeddings.weight"][: 2 * SIDE_TOKENS + 3],
            sides=weights["embeddings.token_type_embeddings.weight"],
            head=torch.cat([self.head.weight[0], self.head.bias]).detach().cpu().numpy(),
        )


def hard_examples(
    source: Source, count: int, scorer: Scorer[Any], encoder: Encoder, rng: np.random.Generator
) -> list[Example]:
    """Boundaries for a third, and for the rest other gaps, drawn by how much they fool the judge."""
    boundaries: list[tuple[Any, ...]] = []
    others: list[tuple[Any, ...]] = []
    confidences = []
    for transcript in source.transcripts:
        if len(boundaries) >= count / 3:
            break
        document = transcript.document
        recording = record(document.events(), Options(profile=document.profile), scorer)
        labels = unit_labels(transcript._replace(units=recording.units))[:, 0]
        confidence = np.concatenate([part.confidence for part in recording.ratings])
        for gap, (at, near) in enumerate(labels[1:].tolist(), 1):
            if at or not near:
                (boundaries if at else others).append((recording.units, gap, recording.horizons[gap]))
                confidences += [] if at else [float(confidence[gap])]
    chances = np.array(confidences) ** 0.6 + 1e-9
    wanted = min(len(others), 3 * len(boundaries), max(0, count - len(boundaries)))
    picks = rng.choice(len(others), wanted, replace=False, p=chances / chances.sum())
    lexicon = Lexicon(encoder.tokenizer)
    labelled = [(view, 1.0) for view in boundaries] + [(others[pick], 0.0) for pick in picks]
    return [(pair(lexicon, encoder.markers, *view), label) for view, label in labelled]


def train_reviewer(
    examples: Sequence[Example], recipe: Recipe, seed: int, checkpoint: Checkpoint, device: str
) -> CrossEncoder:
    """One pass over the examples."""
    torch.manual_seed(seed)
    model = CrossEncoder(recipe.encoder, recipe.revision).to(device).train()
    groups = [
        [weight for weight in part.parameters() if weight.requires_grad] for part in (model.bert, model.head)
    ]
    optimiser = torch.optim.AdamW([{"params": group} for group in groups], fused=True)
    # bfloat16 is several times faster where the hardware has it, and several times slower elsewhere.
    half_precision = device == "cuda" or torch.cpu._is_avx512_bf16_supported()
    order = np.random.default_rng(seed).permutation(len(examples))
    steps = len(examples) // PAIRS_PER_STEP
    first_step = checkpoint.resume({"reviewer": model}, optimiser)
    for step in tqdm(range(first_step, steps), "reviewer", steps, initial=first_step, disable=None):
        for group, rate in zip(optimiser.param_groups, LEARNING_RATES, strict=True):
            group["lr"] = rate * min((step + 1) / 30, 1 - step / steps)
        pairs, labels = zip(
            *(examples[pick] for pick in order[step * PAIRS_PER_STEP :][:PAIRS_PER_STEP]), strict=True
        )
        loss = functional.binary_cross_entropy_with_logits(
            model(pairs, half_precision), torch.tensor(labels, device=device)
        )
        optimiser.zero_grad()
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()
        if (step + 1) % CHECKPOINT_EVERY == 0 or step + 1 == steps:
            checkpoint.save({"reviewer": model}, optimiser, step + 1)
    return model.eval()
