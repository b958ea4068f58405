"""A fresh Docker container for each session."""
