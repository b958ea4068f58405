"""Offline OCR, with the models that ship inside rapidocr."""

import os
from functools import cache
from typing import Any

from PIL import Image, ImageOps

from sgm_fs.index.readers.common import Box, in_rows

MAX_ASPECT = 8


def recognise_text(picture: Image.Image) -> str:
    # The engine scales the short side up, which fails or fills the memory on a thin strip.
    shortest = max(32, max(picture.size) // MAX_ASPECT)
    margins = (0, 0, max(0, shortest - picture.width), max(0, shortest - picture.height))
    result = _engine()(ImageOps.expand(picture, margins, "white"))
    if not getattr(result, "txts", None):
        return ""
    return in_rows(
        Box(corners[0][0], corners[0][1], corners[3][1], text)
        for corners, text in zip(result.boxes, result.txts, strict=True)
    )


@cache
def _engine() -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    from rapidocr import RapidOCR

    threads = {f"EngineConfig.onnxruntime.{kind}_op_num_threads": 1 for kind in ("intra", "inter")}
    return RapidOCR(params={"Global.log_level": "critical", **threads})
