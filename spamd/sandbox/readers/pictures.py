"""Pictures, by Pillow, in which only QR codes are looked for."""

from io import BytesIO

from PIL import Image

from spamd.sandbox.readers.codes import find_codes
from spamd.sandbox.readers.found import Contents

MAX_PIXELS = 30_000_000
PHOTO_PIXELS = 1000
"""A JPEG is unpacked at a half, a quarter or an eighth of its size, as long as that leaves this on each side."""
SMALL_PIXELS = 150


def search(data: bytes, contents: Contents) -> None:
    name = contents.file.real_type.removeprefix("image/").upper()
    picture: Image.Image = Image.open(BytesIO(data), formats=[name])
    picture.draft("L", (PHOTO_PIXELS, PHOTO_PIXELS))
    if picture.width * picture.height > MAX_PIXELS:
        return
    grey = _on_white(picture)
    picture.close()
    if max(grey.size) < SMALL_PIXELS:  # The page may enlarge a code that has one pixel for each square.
        grey = grey.resize((2 * grey.width, 2 * grey.height), Image.Resampling.NEAREST)
    find_codes(grey.tobytes(), grey.width, grey.height, grey.width, contents)


def _on_white(picture: Image.Image) -> Image.Image:
    if not picture.has_transparency_data:
        return picture.convert("L")
    picture = picture if picture.mode == "RGBA" else picture.convert("RGBA")
    page = Image.new("L", picture.size, 255)
    page.paste(picture.convert("L"), mask=picture)
    return page
