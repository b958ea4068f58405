"""What this package raises."""


class LeaderboardError(ValueError):
    """An entry or a reported result cannot be used. The message names the cause and the fix."""


class SchemaError(LeaderboardError):
    """It claims to be an entry, but is not a valid one."""
