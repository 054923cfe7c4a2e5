"""The live BiLSTM in plain torch, one stream at a time: what the served one is checked and timed against."""

from collections.abc import Sequence
from itertools import accumulate

import torch

from segue.methods.bilstm.lexicon import Lexicon
from segue.methods.bilstm.scorer import lookahead_end
from segue.training.bilstm.network import Bilstm


@torch.no_grad()
def stepped_dots(
    network: Bilstm, lexicon: Lexicon, texts: Sequence[str], horizons: Sequence[int]
) -> list[float]:
    """Equation 5's dot product at the gap before each text, or infinity if one side has no content word.

    The forward LSTM steps on by a text at a time, and the backward one reads each gap's lookahead.
    """
    units = [lexicon.rows(text) for text in texts]
    edges = list(accumulate(map(len, units), initial=0))
    vectors = torch.from_numpy(lexicon.vectors([row for rows in units for row in rows]))
    dots, state = [], None
    for gap, horizon in enumerate(horizons):
        edge, end = edges[gap], min(edges[horizon], lookahead_end(edges[gap]))
        if state is not None and edge < end:
            future, _ = network.lstm("backward")(vectors[edge - 1 : end].flip(0))
            dots.append(float(network.projection(state[0][0]) @ network.projection(future[-1])))
        else:
            dots.append(float("inf"))
        if units[gap]:
            _, state = network.lstm("forward")(vectors[edge : edges[gap + 1]], state)
    return dots
