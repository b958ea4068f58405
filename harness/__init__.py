"""The application: suites, systems, the gateway, runs and the command line."""
