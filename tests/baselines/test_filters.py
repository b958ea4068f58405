import pytest

from harness.suites.base import Item
from harness.systems.baselines.filters import Facets, Filter, read_filter
from harness.systems.baselines.keywords import KeywordIndex

ITEMS = [
    Item(
        "0",
        "image",
        "Tram to Bath",
        "",
        time="2023-05-01T09:00:00",
        location="Porto, Portugal",
        tags=("trams",),
    ),
    Item("1", "image", "Lunch", "", time="2023-05-31T23:59:00", location="Bath, England", entities=("Noor",)),
    Item("2", "email", "Your hotel in Porto", "", time="2023-06-01T00:00:00"),
    Item("3", "turn", "Noor opens the door", ""),
    Item("4", "image", "烤鸭", "", time="2024-01-02T12:00:00", location="北京市"),
]


@pytest.fixture(scope="module")
def facets(tmp_path_factory):
    folder = tmp_path_factory.mktemp("facets")
    return Facets(ITEMS, KeywordIndex.open([item.fields for item in ITEMS], folder), folder)


@pytest.mark.parametrize(
    ("wanted", "inside", "dropped"),
    [
        ({}, None, []),
        ({"start": "", "places": [" "]}, None, []),
        ({"start": "2023-05-01", "end": "2023-05-31"}, {0, 1}, []),
        ({"start": "2023-05", "end": "2023-05"}, {0, 1}, []),
        ({"start": "2023-06-01T10:00:00"}, {2, 4}, []),
        ({"places": ["porto"]}, {0, 2}, []),
        ({"places": ["Bath"]}, {1}, []),
        ({"places": ["北京", "Bath"]}, {1, 4}, []),
        ({"entities": ["Noor"]}, {1, 3}, []),
        ({"tags": ["tram"], "places": ["Porto"]}, {0}, []),
        ({"end": "2023-05-31", "places": ["Porto"], "tags": ["zebra"]}, {0}, ["tags"]),
        ({"start": "2031", "places": ["Oslo"]}, None, ["time", "places"]),
    ],
)
def test_which_items_pass(facets, wanted, inside, dropped):
    assert facets.select(Filter(**wanted)) == (inside, dropped)


def test_the_model_is_told_the_archives_range_and_vocabulary(facets):
    assert all(part in facets.summary for part in ("2023-05-01 to 2024-01-02", "Bath, England", "trams"))


def test_a_filter_is_read_from_a_fenced_reply():
    assert read_filter('Maybe {this}.\n```json\n{"places": ["Porto"]}\n```') == Filter(places=["Porto"])


@pytest.mark.parametrize("reply", ["", "Porto", '{"start": "last May"}', '{"places": 3}', '{"city": "Porto"}'])
def test_an_unreadable_filter_is_none(reply):
    assert read_filter(reply) is None
