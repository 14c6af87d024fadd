"""Turns a picture into an upright one of a type and size that every provider takes."""

from base64 import b64encode
from io import BytesIO

from pi_heif import register_heif_opener
from PIL import Image, ImageOps

from tamago.adapters.documents.converted import Converted, require_page

LONGEST_SIDE = 1568
"""In pixels. Providers scale larger pictures down themselves, or refuse them."""

LARGEST_PNG = 1_000_000

_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "HEIF", "AVIF", "TIFF", "BMP")


def convert(data: bytes, page: int) -> Converted:
    register_heif_opener()
    Image.MAX_IMAGE_PIXELS = None  # The process's limit of memory stands in for this one.
    picture = Image.open(BytesIO(data), formats=_FORMATS)
    frames = getattr(picture, "n_frames", 1)
    pages = frames if picture.format == "TIFF" else 1
    require_page(page, pages)
    if page > 1:
        picture.seek(page - 1)
    size = picture.size
    picture.draft(None, (LONGEST_SIDE, LONGEST_SIDE))
    ImageOps.exif_transpose(picture, in_place=True)
    image = fitted(picture, photo=picture.format in ("JPEG", "MPO", "HEIF", "AVIF"))
    width, height = sorted(size, reverse=picture.width > picture.height)
    notes = [f"{picture.format} image of {width}x{height} pixels"]
    notes += [f"scaled to {LONGEST_SIDE / max(size):.0%}"] * (max(size) > LONGEST_SIDE)
    notes += [f"the first of {frames} frames"] * (picture.format in ("GIF", "WEBP") and frames > 1)
    return Converted(f"[{', '.join(notes)}]", [image], page, pages)


def fitted(picture: Image.Image, *, photo: bool) -> tuple[str, str]:
    """Shrinks the picture if need be, and encodes it with none of its metadata, such as GPS."""
    shown = picture
    if shown.mode.startswith("I"):
        shown = shown.convert("I").point(lambda level: level / 256).convert("L")
    shown = shown.convert("RGBA" if shown.has_transparency_data else "RGB")
    shown.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    shown.info.clear()
    # Drawings and screenshots stay sharp as PNG, unless that is too large.
    if not photo and len(png := _saved(shown, "PNG")) <= LARGEST_PNG:
        return "image/png", b64encode(png).decode()
    flat = Image.alpha_composite(Image.new("RGBA", shown.size, "white"), shown.convert("RGBA"))
    return "image/jpeg", b64encode(_saved(flat.convert("RGB"), "JPEG")).decode()


def _saved(picture: Image.Image, form: str) -> bytes:
    picture.save(file := BytesIO(), form, quality=85)
    return file.getvalue()
