"""A run: its plan, its trial loop, its folder and what is derived from that."""
