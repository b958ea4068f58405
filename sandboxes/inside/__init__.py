"""The relay: the main process of every sandbox.

These modules travel as source to whichever Python 3.8+ the sandbox has. They start once a trial, so they
import only what is built in: `_socket` and `_signal` load in a tenth of the time of their public wrappers,
and `os.path` stands in for pathlib.
"""
