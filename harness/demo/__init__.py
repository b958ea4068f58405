"""A seeded, fictional archive in ATM-Bench's layout."""

from harness.demo.archive import DEFAULT_ITEMS, write_demo

__all__ = ["DEFAULT_ITEMS", "write_demo"]
