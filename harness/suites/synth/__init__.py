"""AMA-Bench's synthetic subset: real games played to a set length, with questions from their true state."""

from harness.suites.synth.writer import EPISODES_PER_BIN, write_synthetic

__all__ = ["EPISODES_PER_BIN", "write_synthetic"]
