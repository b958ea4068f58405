"""AMA-Bench: questions about an agent's trajectory, each answered from its own episode alone."""

from harness.suites.ama.files import is_ama
from harness.suites.ama.suite import load_ama

__all__ = ["is_ama", "load_ama"]
