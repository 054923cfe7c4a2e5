"""Loads scorers off the engine's thread, since a first use may have to download one."""

import threading
import time
from collections.abc import Callable
from typing import Any

from segue.engine.options import Options
from segue.engine.scorer import Scorer
from segue.schemas import ModelPending, SegueError

RETRY_SECONDS = 60.0
# A model that is already in memory comes back within this, so its stream need not wait a turn.
PROMPT_SECONDS = 0.02


class BackgroundLoader:
    """Raises `ModelPending` until a scorer is there. An engine's scorers differ by language alone."""

    def __init__(self, load: Callable[[Options], Scorer[Any]]) -> None:
        self._load = load
        self._scorers: dict[str | None, Scorer[Any]] = {}
        self._loading: set[str | None] = set()
        self._failures: dict[str | None, tuple[float, str]] = {}
        # Other languages share a model, which must be fetched once. English does not queue behind it.
        self._english, self._others = threading.Lock(), threading.Lock()

    def __call__(self, options: Options) -> Scorer[Any]:
        language = options.base_language
        if language not in self._scorers:
            retry_at, _ = self._failures.get(language, (0.0, ""))
            if language not in self._loading and time.monotonic() >= retry_at:
                self._loading.add(language)
                thread = threading.Thread(target=self._fetch, args=(options,), name="model", daemon=True)
                thread.start()
                thread.join(PROMPT_SECONDS)
            if language not in self._scorers:
                failure = self._failures.get(language)
                raise ModelPending(
                    failure[1] if failure else "its model is being fetched", failure is not None
                )
        return self._scorers[language]

    def _fetch(self, options: Options) -> None:
        language = options.base_language
        try:
            with self._english if language in (None, "en") else self._others:
                self._scorers[language] = self._load(options)
        except Exception as error:  # Whatever it is, only this language's streams should wait.
            cause = (
                str(error) if isinstance(error, SegueError) else f"its model failed: {type(error).__name__}"
            )
            self._failures[language] = time.monotonic() + RETRY_SECONDS, cause
        finally:
            self._loading.discard(language)
