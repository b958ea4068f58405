"""The application: suites, systems, the gateway, runs and the command line."""

__version__ = "0.1.0"
