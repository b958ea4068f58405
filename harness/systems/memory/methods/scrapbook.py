"""ScrapMem's pages: a day's pictures on one sheet, which fades with age."""

import io

from PIL import Image, ImageDraw, ImageFont

from harness.wire.content import jpeg_url, url_bytes

_TILE = 448  # Pixels on a picture's longer side.
_COLUMNS = 3
_LABEL = 32
_FADING = ((180, 1.0, 90), (730, 0.85, 70))  # Up to so many days old: scale and JPEG quality.
_FADED = (0.6, 40)


def tile(picture: str) -> str:
    """A picture at the size that it has on a page."""
    image = _decode(picture)
    image.thumbnail((_TILE, _TILE), Image.Resampling.LANCZOS)
    return _encode(image, 95)


def page(tiles: dict[int, str], age: int | None) -> str:
    """The tiles, each under its number, as they look after `age` days. Without an age nothing fades."""
    rows = -(-len(tiles) // _COLUMNS)
    columns = min(len(tiles), _COLUMNS)
    sheet = Image.new("RGB", (columns * _TILE, rows * (_TILE + _LABEL)), "white")
    pen = ImageDraw.Draw(sheet)
    font = ImageFont.load_default(_LABEL - 6)
    for place, (number, picture) in enumerate(tiles.items()):
        left = place % _COLUMNS * _TILE
        top = place // _COLUMNS * (_TILE + _LABEL)
        pen.text((left + 4, top), str(number), "black", font)
        sheet.paste(_decode(picture), (left, top + _LABEL))
    scale, quality = _fading(age)
    size = round(sheet.width * scale), round(sheet.height * scale)
    return _encode(sheet.resize(size, Image.Resampling.LANCZOS), quality)


def _decode(url: str) -> Image.Image:
    return Image.open(io.BytesIO(url_bytes(url))).convert("RGB")


def _encode(image: Image.Image, quality: int) -> str:
    file = io.BytesIO()
    image.save(file, "JPEG", quality=quality)
    return jpeg_url(file.getvalue())


def _fading(age: int | None) -> tuple[float, int]:
    """Give the scale and the JPEG quality of a page of this age."""
    if age is None:
        return 1.0, 100
    for oldest, scale, quality in _FADING:
        if age <= oldest:
            return scale, quality
    return _FADED
