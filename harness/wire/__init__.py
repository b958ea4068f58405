"""The three wire protocols, read into one form and written from it."""
