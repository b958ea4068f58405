"""What is made from a finished run: entries, comparisons, exports and its private page."""
