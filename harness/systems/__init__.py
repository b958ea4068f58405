"""Everything that answers questions: coding agents, baselines and memory systems."""
