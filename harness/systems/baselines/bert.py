"""BERT for sequence classification in NumPy, for cross-encoders that are published without an ONNX file."""

import json
from pathlib import Path
from typing import Any

import numpy as np

Array = np.typing.NDArray[Any]


class BertClassifier:
    def __init__(self, config: Path, weights: Path) -> None:
        from safetensors.numpy import load_file

        self._config = json.loads(config.read_bytes())
        self._weights = {name: array.astype(np.float32, copy=False) for name, array in load_file(weights).items()}
        kind = (self._config.get("model_type"), self._config.get("hidden_act"))
        if kind != ("bert", "gelu") or "classifier.weight" not in self._weights:
            raise ValueError("without an ONNX file, only a BERT cross-encoder can be run")

    def __call__(self, inputs: dict[str, Array]) -> Array:
        """Logits, a row for each sequence."""
        rows = zip(inputs["input_ids"], inputs["token_type_ids"], inputs["attention_mask"] > 0, strict=True)
        return np.stack([self._logits(ids[real], types[real]) for ids, types, real in rows])

    def _logits(self, ids: Array, types: Array) -> Array:
        lookups = {"word": ids, "token_type": types, "position": np.arange(len(ids))}
        x = np.sum([self._weights[f"bert.embeddings.{k}_embeddings.weight"][v] for k, v in lookups.items()], 0)
        x = self._norm("bert.embeddings", x)
        for number in range(self._config["num_hidden_layers"]):
            layer = f"bert.encoder.layer.{number}"
            x = self._add(f"{layer}.attention.output", x, self._attend(f"{layer}.attention.self", x))
            x = self._add(f"{layer}.output", x, _gelu(self._linear(f"{layer}.intermediate.dense", x)))
        return self._linear("classifier", np.tanh(self._linear("bert.pooler.dense", x[0])))

    def _attend(self, name: str, x: Array) -> Array:
        shape = (len(x), self._config["num_attention_heads"], -1)
        query, key, value = (
            self._linear(f"{name}.{part}", x).reshape(shape).swapaxes(0, 1) for part in ("query", "key", "value")
        )
        scores = query @ key.swapaxes(1, 2) / query.shape[-1] ** 0.5
        shares = np.exp(scores - scores.max(-1, keepdims=True))
        return np.asarray(shares / shares.sum(-1, keepdims=True) @ value).swapaxes(0, 1).reshape(x.shape)

    def _add(self, name: str, residual: Array, x: Array) -> Array:
        return self._norm(name, residual + self._linear(f"{name}.dense", x))

    def _linear(self, name: str, x: Array) -> Array:
        return np.asarray(x @ self._weights[f"{name}.weight"].T + self._weights[f"{name}.bias"])

    def _norm(self, name: str, x: Array) -> Array:
        x = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + self._config["layer_norm_eps"])
        return np.asarray(x * self._weights[f"{name}.LayerNorm.weight"] + self._weights[f"{name}.LayerNorm.bias"])


def _gelu(x: Array) -> Array:
    """The tanh form, since NumPy has no erf."""
    return np.asarray(0.5 * x * (1 + np.tanh(0.7978845608 * (x + 0.044715 * x * x * x))))
