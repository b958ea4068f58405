"""Adapters for the makers' own packages. Each is imported only inside its own environment."""
