"""An encoder's vectors, kept on disk, so that only a first training run pays for them."""

from collections.abc import Sequence

import numpy as np
from platformdirs import user_cache_path
from tqdm import tqdm
from xxhash import xxh3_64_hexdigest, xxh3_64_intdigest

from segue.engine.scorer import Floats
from segue.models.encoder import Encoder
from segue.models.pretrained import converted

TEXTS_PER_SHARD = 20_000


class CachedEncoder(Encoder):
    """Keeps vectors at half precision under a hash of their text. An interrupted run loses one shard."""

    def __init__(self, name: str, revision: str | None = None, device: str = "cpu") -> None:
        super().__init__(name, revision, device)
        self._folder = user_cache_path("segue") / "embeddings" / converted(name, revision).name
        self._folder.mkdir(parents=True, exist_ok=True)
        self._record = np.dtype([("text", np.uint64), ("vector", np.float16, self.width)])
        self._known: dict[int, np.ndarray] = {}
        for shard in sorted(self._folder.glob("*.npy")):
            self._take(np.load(shard))

    def embed(self, texts: Sequence[str]) -> Floats:
        hashes = [xxh3_64_intdigest(text.encode()) for text in texts]
        missing = list(
            {key: text for key, text in zip(hashes, texts, strict=True) if key not in self._known}.items()
        )
        firsts = range(0, len(missing), TEXTS_PER_SHARD)
        for first in tqdm(firsts, "embedding", unit="shard", disable=len(firsts) < 2 or None):
            part = missing[first : first + TEXTS_PER_SHARD]
            shard = np.zeros(len(part), self._record)
            shard["text"] = [key for key, _ in part]
            shard["vector"] = super().embed([text for _, text in part])
            draft = self._folder / f"{xxh3_64_hexdigest(shard['text'].tobytes())}.draft"
            with draft.open("wb") as file:
                np.save(file, shard)
            draft.replace(draft.with_suffix(".npy"))
            self._take(shard)
        return np.array([self._known[key] for key in hashes], np.float32).reshape(len(texts), self.width)

    def _take(self, shard: np.ndarray) -> None:
        self._known.update(zip(shard["text"].tolist(), shard["vector"], strict=True))
