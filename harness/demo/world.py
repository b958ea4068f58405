"""Where the fictional owner goes. Stories and filler draw on separate lists, so their facts cannot clash."""

from dataclasses import dataclass


@dataclass(frozen=True)
class City:
    name: str
    country: str
    latitude: float
    longitude: float
    zone: str
    landmark: str


HOME = City("Leeds", "United Kingdom", 53.7997, -1.5492, "Europe/London", "canal lock")
TEA_CITY = City("Hangzhou", "China", 30.2741, 120.1551, "Asia/Shanghai", "pagoda")
STORY_CITIES = (
    City("Ghent", "Belgium", 51.0543, 3.7174, "Europe/Brussels", "belfry"),
    City("Bologna", "Italy", 44.4949, 11.3426, "Europe/Rome", "portico"),
    City("Seville", "Spain", 37.3891, -5.9845, "Europe/Madrid", "bullring"),
    City("Tallinn", "Estonia", 59.4370, 24.7536, "Europe/Tallinn", "watchtower"),
    City("Graz", "Austria", 47.0707, 15.4395, "Europe/Vienna", "funicular"),
    City("Nantes", "France", 47.2184, -1.5536, "Europe/Paris", "carousel"),
    City("Utrecht", "Netherlands", 52.0907, 5.1214, "Europe/Amsterdam", "windmill"),
    City("Ljubljana", "Slovenia", 46.0569, 14.5058, "Europe/Ljubljana", "castle"),
)
FILLER_CITIES = (
    City("York", "United Kingdom", 53.9590, -1.0815, "Europe/London", "castle"),
    City("Glasgow", "United Kingdom", 55.8642, -4.2518, "Europe/London", "carousel"),
    City("Bristol", "United Kingdom", 51.4545, -2.5879, "Europe/London", "watchtower"),
    City("Bergen", "Norway", 60.3913, 5.3221, "Europe/Oslo", "funicular"),
    City("Kraków", "Poland", 50.0647, 19.9450, "Europe/Warsaw", "belfry"),
    City("Montréal", "Canada", 45.5019, -73.5674, "America/Toronto", "portico"),
    City("Chengdu", "China", 30.5728, 104.0668, "Asia/Shanghai", "pagoda"),
    City("Kyoto", "Japan", 35.0116, 135.7681, "Asia/Tokyo", "garden gate"),
)


def choices(text: str) -> tuple[str, ...]:
    """A word list written with commas between its entries."""
    return tuple(entry.strip() for entry in text.split(","))
