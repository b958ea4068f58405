"""What is known of a model."""

from dataclasses import dataclass
from typing import Literal

WireName = Literal["messages", "responses", "chat"]


@dataclass(frozen=True)
class ModelInfo:
    name: str  # provider/name
    wire_name: str  # What a request's `model` holds.
    protocols: tuple[WireName, ...]  # What its provider speaks, best first. The gateway translates the rest.
    context_window: int
    max_output: int
    vision: bool
    reasoning: bool


def describe_model(name: str) -> ModelInfo:
    return ModelInfo(name, name.partition("/")[2], ("chat",), 128_000, 16_000, True, True)
