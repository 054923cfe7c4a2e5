"""Runs exported networks."""

from pathlib import Path
from typing import Any

import onnxruntime
from numpy.typing import NDArray

from segue.schemas import BadModel, BadOptions


class Network:
    """An ONNX graph on one thread: Segue scales by workers, and idle threads would burn CPU time."""

    def __init__(self, source: Path | bytes, device: str = "cpu") -> None:
        provider = {"cpu": "CPUExecutionProvider", "cuda": "CUDAExecutionProvider"}[device]
        if provider not in onnxruntime.get_available_providers():
            raise BadOptions("--device cuda needs a GPU, and onnxruntime-gpu in place of onnxruntime")
        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads = settings.inter_op_num_threads = 1
        settings.log_severity_level = 3
        # Shapes differ on every call, so plans made for one shape would only pile up.
        settings.enable_mem_pattern = False
        try:
            self._session = onnxruntime.InferenceSession(source, settings, providers=[provider])
        except Exception as error:  # onnxruntime's errors share no narrower base.
            raise BadModel(f"cannot load a network: {error}") from error

    def __call__(self, **inputs: NDArray[Any]) -> list[NDArray[Any]]:
        outputs: list[NDArray[Any]] = self._session.run(None, inputs)
        return outputs
