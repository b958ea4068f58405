"""The `sgm` command. This package is copied into each indexed view and run by the sandbox's Python.

So it uses only the standard library of Python 3.9, imports its own modules relatively, and avoids modules
that are slow to load (pathlib, dataclasses, typing).
"""
