"""Reads a few pages of a PDF: their text, and a picture of each whose text does not tell all."""

from contextlib import closing

import pypdfium2 as pdfium
from pypdfium2 import raw

from tamago.adapters.documents.converted import ENCRYPTED, Converted, Unreadable, require_page
from tamago.domain.text import OUTPUT_LIMIT

MOST_PICTURES = 4
ROOM = OUTPUT_LIMIT - 512

LITTLE_TEXT = 300
"""Characters. A scan may have up to so many in a stamp or a header."""


def convert(data: bytes, first: int) -> Converted:
    """Gives as many pages from `first` as fit in one result, and touches no others."""
    try:
        document = pdfium.PdfDocument(data)
    except pdfium.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise Unreadable(ENCRYPTED) from None
        raise
    document.init_forms()
    require_page(first, len(document))
    result = Converted("", pages=len(document))
    for number in range(first, len(document) + 1):
        with closing(document[number - 1]) as page:
            text = page.get_textpage().get_text_bounded()
            # PDFium marks a hyphen that ends a line with one of these two.
            text = (
                text.replace("\r\n", "\n").replace("\x02", "-\n").replace("\ufffe", "-\n").strip()
            )
            pictured = _needs_picture(document, page, text)
            section = f"[Page {number}{', shown as an image' * pictured}]\n{text}".strip() + "\n\n"
            too_long = len((result.text + section).encode()) > ROOM
            if result.last and (too_long or len(result.images) + pictured > MOST_PICTURES):
                break
            result.text, result.last = result.text + section, number
            if pictured:
                result.images.append(_picture(page))
    return result


def _needs_picture(document: pdfium.PdfDocument, page: pdfium.PdfPage, text: str) -> bool:
    """Tells whether the page is a scan, a drawing or a form, whose answers are not in its text."""
    if document.get_formtype() != raw.FORMTYPE_NONE and raw.FPDFPage_GetAnnotCount(page):
        return True
    if len(text) >= LITTLE_TEXT:
        return False
    kinds = [each.type for each in page.get_objects()]
    drawn = kinds.count(raw.FPDF_PAGEOBJ_PATH) > 10
    return bool(kinds) and (not text or drawn or raw.FPDF_PAGEOBJ_IMAGE in kinds)


def _picture(page: pdfium.PdfPage) -> tuple[str, str]:
    from tamago.adapters.documents.pictures import LONGEST_SIDE, fitted

    return fitted(page.render(scale=LONGEST_SIDE / max(page.get_size())).to_pil(), photo=True)
