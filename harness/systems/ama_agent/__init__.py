"""AMA-Agent (arXiv 2602.22769), written from the paper's description: a causality graph and search tools."""

from harness.systems.ama_agent.system import AmaAgent

__all__ = ["AmaAgent"]
