import gzip
import json
import os
import random
import shutil
import struct
import tarfile
import zipfile
from pathlib import Path

import pytest

from sgm_fs.index import build_index, limits, packed
from tests.support.cli import run_cli
from tests.support.containers import tarred, zipped
from tests.support.originals import TOKYO, mail, mbox, photo, put, reasons, sidecar, video

PHOTOS = "Takeout/Google Photos"
FIRST = {
    f"{PHOTOS}/Photos from 2023/a.jpg": photo(colour="red"),
    f"{PHOTOS}/Trip_ Japan/a.jpg": photo(colour="red"),
    f"{PHOTOS}/Photos from 2023/b.mp4.json": sidecar(1_690_000_000, TOKYO),
    "Takeout/Mail/All mail.mbox": mbox(mail("one"), mail("two")),
    "Takeout/archive_browser.html": "<p>a.jpg</p>",
}
SECOND = {
    f"{PHOTOS}/Photos from 2023/a.jpg.json": sidecar(position=TOKYO),
    f"{PHOTOS}/Trip_ Japan/metadata.json": '{"title": "Trip: Japan"}',
    f"{PHOTOS}/Photos from 2023/b.mp4": video(),
    "__MACOSX/Takeout/._a.jpg": "fork",
}
PACKERS = {"zip": zipped, "tgz": tarred, "tar": lambda m: tarred(m, "w"), "tar.xz": lambda m: tarred(m, "w:xz")}


def facts(result):
    return [item._replace(source="") for item in result.items]


@pytest.fixture(scope="module")
def unpacked_index(tmp_path_factory):
    """The result of indexing both parts as one folder, and where that index is."""
    folder = tmp_path_factory.mktemp("unpacked")
    for name, content in (FIRST | SECOND).items():
        put(folder / "files" / name, content)
    return build_index([folder / "files"], folder / "index", ocr=False), folder / "index"


@pytest.mark.parametrize("ending", PACKERS)
def test_a_download_in_parts_reads_like_its_unpacked_folder(source, out, tmp_path, unpacked_index, ending):
    unpacked, its_index = unpacked_index
    shutil.copytree(its_index, tmp_path / "other")
    parts = [put(source / f"takeout-00{n}.{ending}", PACKERS[ending](part)) for n, part in enumerate((FIRST, SECOND))]
    result = build_index(parts, out, ocr=False)
    assert facts(result) == facts(unpacked)
    assert [item.time for item in result.items[:2]] == ["2023-07-22T13:26:40", "2023-11-15T07:13:20"]
    assert len(result.items) == 4
    assert "Trip: Japan" in result.items[1].text
    assert result.items[1].source == f"{parts[0]}/{PHOTOS}/Photos from 2023/a.jpg"
    assert not (out / ".sgm-index/unpacked").exists()
    assert facts(build_index(parts, tmp_path / "other", ocr=False)) == facts(unpacked)


def test_a_rerun_opens_no_archive_and_a_new_part_adds_to_the_old(source, index, monkeypatch):
    put(source / "takeout-001.tgz", tarred(FIRST))
    before = index()
    put(source / "takeout-002.zip", zipped(SECOND))
    after = index()
    assert {item.id for item in before.items} < {item.id for item in after.items}
    assert sum("Tokyo" in (item.location or "") for item in after.items) == 2
    monkeypatch.setattr(packed, "members", None)
    again = index()
    assert again.read == 0
    assert again.items == after.items


def test_no_member_is_written_outside_the_output(source, out, index, tmp_path):
    outside = put(tmp_path / "outside.txt", "private words")
    link = tarfile.TarInfo("link.txt")
    pipe = tarfile.TarInfo("pipe.txt")
    link.type = tarfile.SYMTYPE
    link.linkname = str(outside)
    pipe.type = tarfile.FIFOTYPE
    escapes = {"../../../up.txt": "up", str(outside): "over", "..\\..\\back.txt": "back"}
    zip_link = zipfile.ZipInfo("zip-link.txt")
    zip_link.external_attr = 0o120777 << 16
    put(source / "a.tgz", tarred({link: "", pipe: "", **escapes}))
    put(source / "b.zip", zipped({zip_link: str(outside), **escapes}))
    before = set(tmp_path.rglob("*"))
    result = index()
    assert all(path.is_relative_to(out) for path in set(tmp_path.rglob("*")) - before)
    assert outside.read_text() == "private words"
    assert sorted(item.text.splitlines()[1] for item in result.items) == ["back", "over", "up"]
    assert {reasons(result)[name] for name in ("link.txt", "pipe.txt", "zip-link.txt")} == {"not a regular file"}


def test_inner_archives_are_read_to_a_depth(source, index):
    content = zipped({"3.txt": "three"})
    for depth in (2, 1, 0):
        content = zipped({f"{depth}.txt": f"at {depth}", f"inner{depth + 1}.zip": content})
    put(source / "a.zip", content)
    result = index()
    assert sorted(Path(item.source).name for item in result.items) == ["0.txt", "1.txt", "2.txt"]
    assert "nested too deeply" in reasons(result)["inner3.zip"]


def test_hidden_files_and_runs_are_passed_over_in_an_archive_too(source, index):
    members = {"r/run.json": "{}", "r/trials.jsonl": "", ".git/a.txt": "x", "M/.Sent/cur/1683119045.x.org": mail()}
    put(source / "a.zip", zipped(members))
    result = index()
    assert [item.modality for item in result.items] == ["email"]
    assert reasons(result) == {"r": "a benchmark run, which holds gold answers", ".git": "hidden"}


def test_a_name_in_utf_8_that_does_not_say_so(source, index):
    put(source / "a.zip", zipped({"cafXX.txt": "words"}).replace(b"cafXX", "café".encode()))
    assert index().items[0].source.endswith("a.zip/café.txt")


def header_claiming(size, kind=tarfile.REGTYPE):
    info = tarfile.TarInfo("a.txt")
    info.size = size
    info.type = kind
    return gzip.compress(info.tobuf(tarfile.GNU_FORMAT))


def zip_claiming_members(count):
    record = struct.pack("<4sQ12x4Q", b"PK\x06\x06", 44, count, count, 0, 0)
    return zipped({"a": "a"}) + record + bytes(20 + 22)


NOISE = random.Random(0).randbytes(50_000)


@pytest.mark.parametrize(
    ("name", "make", "reason"),
    [
        ("a.zip", lambda: zipped({"a.txt": bytes(30_000_000)}), "100 times its packed size"),
        ("a.tgz", lambda: header_claiming(10**9), "100 times its packed size"),
        ("a.tgz", lambda: header_claiming(10**12), "200,000 MB unpacked"),
        ("a.tgz", lambda: header_claiming(10**10, tarfile.GNUTYPE_LONGNAME), "corrupt archive"),
        ("a.zip", lambda: zip_claiming_members(10**7), "250,000 members"),
        ("a.zip", lambda: zipped({"a.txt": "a"}, zipfile.ZIP_BZIP2), "not packed with Deflate"),
        ("a.zip", lambda: zipped({"a.bin": NOISE})[:-900], "corrupt archive"),
        ("a.tgz", lambda: tarred({"a.bin": NOISE})[:-900], "corrupt archive"),
        ("a.tgz", lambda: tarred({"a.bin": NOISE})[:-8] + bytes(8), "corrupt archive"),
        ("a.zip", lambda: b"<html>Sign in again</html>", "corrupt archive"),
        ("a.zip", lambda: zipped({}), "empty archive"),
    ],
)
def test_a_bad_archive_is_refused_and_spoils_nothing_else(source, index, name, make, reason):
    put(source / name, make())
    put(source / "note.txt", "words")
    result = index()
    assert len(result.items) == 1
    assert reason in reasons(result)[name]


def test_inner_archives_count_against_the_outer_ones_limits(source, index, monkeypatch):
    monkeypatch.setattr(limits, "ANY_RATIO_MEGABYTES", 1)
    put(source / "a.zip", zipped({f"{n}.zip": zipped({"a.bin": bytes(600_000)}) for n in range(2)}))
    skipped = reasons(index())
    assert "unsupported" in skipped["a.bin"]
    assert "100 times" in skipped["1.zip"]


def test_a_damaged_or_encrypted_member_costs_only_itself(source, index):
    data = bytearray(zipped({"locked.txt": "x", "bad.txt": "rotten", "good.txt": "sound"}, zipfile.ZIP_STORED))
    data[data.index(b"PK\x01\x02") + 8] |= 1
    put(source / "a.zip", bytes(data).replace(b"rotten", b"ROTTEN"))
    result = index()
    assert [Path(item.source).name for item in result.items] == ["good.txt"]
    assert "corrupt archive" in reasons(result)["bad.txt"]
    assert "encrypted" in reasons(result)["locked.txt"]


def test_an_index_with_no_item_fails_and_says_why(source, out):
    assert "hold no files" in run_cli("index", source, out=out, no_ocr=True, expect=1).stderr
    put(source / "a.7z", os.urandom(64))
    done = run_cli("index", source, out=out, no_ocr=True, json=True, expect=1)
    assert "1: unsupported file type (.7z)" in done.stderr
    assert json.loads(done.stdout)["items"] == []
