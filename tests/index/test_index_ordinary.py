"""Small invented inputs, most modelled on a public bug report about another importer."""

import json
from pathlib import Path

import pytest

from sgm_fs.index import build_index

FOLDER = Path(__file__).with_name("ordinary-files")
CASES = json.loads((FOLDER / "expected.json").read_text("utf-8"))


def meets(item, wanted):
    text = " ".join(item.text.casefold().split())
    return (
        item.source.endswith(wanted.get("source", ""))
        and (item.time or "").startswith(wanted.get("time", ""))
        and wanted.get("time_source", "") in (item.time_source or "")
        and wanted.get("place", "") in (item.location or "")
        and all(words.casefold() in text for words in wanted.get("text", ()))
        and not any(words.casefold() in text for words in wanted.get("not_text", ()))
    )


def index_cases(out, ocr):
    """Index the cases together, since a reader takes longer to start than to read one."""
    names = [name for name, case in CASES.items() if case.get("ocr", False) == ocr]
    items = build_index([FOLDER / name for name in names], out, ocr=ocr).items
    return {name: [item for item in items if Path(item.source).is_relative_to(FOLDER / name)] for name in names}


@pytest.fixture(scope="module")
def indexed(tmp_path_factory):
    out = tmp_path_factory.mktemp("indexed")
    return index_cases(out / "plain", ocr=False) | index_cases(out / "read", ocr=True)


@pytest.mark.parametrize("name", CASES)
def test_an_ordinary_file_gives_its_right_values(name, indexed):
    case = CASES[name]
    items = indexed[name]
    assert len(items) == case.get("count", len(items))
    for wanted in case["items"]:
        assert any(meets(item, wanted) for item in items), items
