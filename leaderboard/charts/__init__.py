"""Charts as SVG, the same on the site and in a paper."""

from leaderboard.charts.across import charts_across
from leaderboard.charts.canvas import Chart
from leaderboard.charts.within import charts_within

__all__ = ["Chart", "charts_across", "charts_within"]
