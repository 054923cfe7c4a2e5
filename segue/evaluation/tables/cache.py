"""Embeddings on disk, so that a table costs its encoder's time once, even across an interruption."""

import sqlite3
from collections.abc import Sequence
from contextlib import closing
from functools import cached_property
from pathlib import Path

import numpy as np

from segue.engine.scorer import Floats
from segue.models.torch_encoder import POOLINGS, Pretrained

FILE = "embeddings-v1.sqlite"


class CachedEncoder:
    """Embeds as `Pretrained` does, at half precision, and keeps every pooling of each text."""

    def __init__(self, folder: Path, name: str, device: str = "cpu", bf16: bool = False) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._path = folder / FILE
        self._settings = name, device, bf16
        self._key = f"{name} bf16" if bf16 else name

    @cached_property
    def _encoder(self) -> Pretrained:
        return Pretrained(*self._settings)

    def embed(self, texts: Sequence[str], pooling: str = "mean") -> Floats:
        with closing(sqlite3.connect(self._path, timeout=60)) as store:
            store.execute("CREATE TABLE IF NOT EXISTS vectors (model, text, data, PRIMARY KEY (model, text))")

            def stored(text: str) -> list[tuple[bytes]]:
                query = "SELECT data FROM vectors WHERE model = ? AND text = ?"
                return store.execute(query, (self._key, text)).fetchall()

            if missing := [text for text in texts if not stored(text)]:
                for batch, pooled in self._encoder.pooled(missing):
                    rows = zip(batch, pooled.astype(np.float16), strict=True)
                    with store:
                        store.executemany(
                            "INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)",
                            [(self._key, text, vectors.tobytes()) for text, vectors in rows],
                        )
            pooled = np.stack([np.frombuffer(stored(text)[0][0], np.float16) for text in texts])
        return pooled.reshape(len(texts), len(POOLINGS), -1)[:, POOLINGS.index(pooling)].astype(np.float32)
