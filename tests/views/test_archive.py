import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sgm_fs import Archive, ArchiveError, jsonlist
from tests.support.archives import IMAGE_FILE, IMAGES, JPEG, VIDEOS, put, write_archive

IDS = ["20190430_181500", "20190612_120000(0)", "20190430_190000", "email201904300001"]
JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=8,
)


def ids(path):
    return [row.id for row in Archive(path).rows()]


def test_both_forms_of_the_path_give_the_same_archive(tmp_path):
    write_archive(tmp_path)
    assert ids(tmp_path) == ids(tmp_path / "data") == IDS
    assert Archive(tmp_path).content_hash == Archive(tmp_path / "data").content_hash


def test_records_may_be_where_the_authors_scripts_write_them(tmp_path):
    moved = write_archive(tmp_path / "moved", images=None, videos=None)
    for kind, rows in (("image", IMAGES), ("video", VIDEOS)):
        put(moved / f"output/{kind}/qwen3vl2b/batch_results.json", json.dumps(rows).encode())
    assert ids(moved) == ids(moved / "data") == IDS
    assert Archive(moved).content_hash == Archive(write_archive(tmp_path / "usual")).content_hash


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le"])
def test_a_file_saved_on_windows_reads_like_a_clean_one(tmp_path, encoding):
    text = json.dumps(IMAGES, indent=2, ensure_ascii=False).replace("\n", "\r\n")
    put(write_archive(tmp_path) / IMAGE_FILE, text.encode(encoding))
    assert [row.fields for row in Archive(tmp_path).rows("image")] == IMAGES


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'[{"image_path": "a.jpg"},\n\n{"image_path": ', "line 3"),
        (b'[{"image_path": "a.jpg"}] and more', "not valid JSON"),
        (b'[{"image_path": "a.jpg"},]', "not valid JSON"),
        (b'{"image_path": "a.jpg"}', "must hold a JSON list"),
        (b'[{"image_path": "a.jpg"}, {"image_path": null}]', 'Record 2 .* "image_path"'),
        (b'["a.jpg"]', "Record 1"),
        (b'[{"image_path": "caf\xe9.jpg"}]', "Save it as UTF-8"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"[" * 100_000, "cannot be read as JSON"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_malformed_file_is_named_with_its_fault(tmp_path, content, cause):
    put(write_archive(tmp_path) / IMAGE_FILE, content)
    with pytest.raises(ArchiveError, match=cause) as caught:
        ids(tmp_path)
    assert "image_batch_results.json" in str(caught.value)


@given(st.lists(JSON_VALUES, max_size=5), st.integers(1, 40), st.sampled_from([None, 2]))
def test_lists_survive_any_chunk_boundary(tmp_path_factory, values, chunk, indent):
    folder = tmp_path_factory.mktemp("list")
    put(folder / "in.json", json.dumps(values, indent=indent).encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(jsonlist, "CHUNK_CHARS", chunk)
        jsonlist.write_list(folder / "out.json", jsonlist.read_list(folder / "in.json"))
    assert (folder / "out.json").read_bytes().decode() == json.dumps(values, indent=2, ensure_ascii=False) + "\n"


def test_a_file_that_changes_after_opening_is_refused(tmp_path):
    archive = Archive(write_archive(tmp_path))
    write_archive(tmp_path, images=IMAGES[:1])
    with pytest.raises(ArchiveError, match="changed while"):
        list(archive.rows())


def test_media_is_found_by_name_and_never_outside_the_media_folder(tmp_path):
    gold = tmp_path / "data/atm-bench/atm-bench-hard.json"
    paths = [
        "/gone/nested.jpg",
        "converted.heic",
        "cached.jpg",
        str(gold),
        "../../outside.jpg",
        "link.jpg",
        "x.jpg",
    ]
    write_archive(tmp_path, images=[{"image_path": path} for path in paths], media=["image/2019/nested.jpg"])
    folder = tmp_path / "data/raw_memory/image"
    put(folder / "converted.JPG", JPEG)
    put(folder / "x.json", b"{}")
    put(tmp_path / "data/outside.jpg", JPEG)
    (folder / "cached.jpg").symlink_to(put(tmp_path / "blobs/0123", JPEG))
    (folder / "link.jpg").symlink_to(gold)
    archive = Archive(tmp_path)
    found = [archive.media(row) for row in archive.rows("image")]
    assert found == [folder / "2019/nested.jpg", folder / "converted.JPG", folder / "cached.jpg", *[None] * 4]
