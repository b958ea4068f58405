"""Small invented archives in ATM-Bench's layout, and a way to run a view's `sgm`."""

import json
import subprocess
import sys

JPEG = b"\xff\xd8\xff\xe0 invented"
IMAGES = [
    {
        "image_path": "/another/machine/20190430_181500.jpg",
        "timestamp": "2019-04-30 18:15:00",
        "location": [45.764, 4.8357],
        "location_name": "12, Rue Mercière, Lyon, 69002, France",
        "city": "Lyon, France",
        "caption": "A paper receipt lies on a café table beside two cups.",
        "short_caption": "A café receipt.",
        "tags": ["receipt", "Receipt", "coffee cup"],
        "entities": [{"entity": "Café Brûlé", "type": "place"}],
        "ocr_text": "```text\nCAFÉ BRÛLÉ\nTotal €13.90\n```",
    },
    {
        "image_path": "C:\\photos\\20190612_120000(0).jpg",
        "timestamp": "2019-06-12 12:00:00",
        "city": "北京",
        "caption": "我们在北京吃了烤鸭",
        "tags": ["duck"],
    },
]
VIDEOS = [
    {
        "video_path": "20190430_190000.mp4",
        "timestamp": "2019-04-30T17:00:09+00:00",
        "city": "Lyon",
        "caption": "Boats pass under a steel bridge.",
        "duration": 9.5,
    }
]
EMAILS = [
    {
        "id": "email201904300001",
        "timestamp": "2019-04-30 09:00:00",
        "short_summary": "Table booked",
        "detail": "Your table at O'Malley's is booked under reference QX-4471.",
    }
]
QUESTIONS = [
    {
        "id": "q1",
        "question": "What did coffee cost in Lyon?",
        "answer": "€13.90",
        "notes": "GOLD-NOTE",
        "qtype": "number",
        "evidence_ids": ["20190430_181500"],
    }
]
MEDIA = ("image/20190430_181500.jpg", "image/20190612_120000(0).jpg", "video/20190430_190000.mp4")
IMAGE_FILE = "data/processed_memory/image_batch_results.json"


def write_archive(folder, images=IMAGES, videos=VIDEOS, emails=EMAILS, questions=QUESTIONS, media=MEDIA):
    """None leaves a file out."""
    files = {
        IMAGE_FILE: images,
        "data/processed_memory/video_batch_results.json": videos,
        "data/raw_memory/email/emails.json": emails,
        "data/atm-bench/atm-bench-hard.json": questions,
    }
    for name, rows in files.items():
        if rows is not None:
            put(folder / name, json.dumps(rows).encode())
    for name in media:
        put(folder / "data/raw_memory" / name, JPEG + name.encode()).chmod(0o644)
    return folder


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def files_under(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


def run_sgm(view, *arguments, status=0, python=sys.executable):
    """With no site-packages and an ASCII locale, as in a bare sandbox. Returns both streams."""
    command = [python, "-S", view / "bin/sgm", *arguments]
    result = subprocess.run(command, capture_output=True, cwd="/", env={"LC_ALL": "C"}, check=False)
    assert result.returncode == status, result.stderr
    return (result.stdout + result.stderr).decode()
