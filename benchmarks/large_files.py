"""Makes the documents and pictures that `benchmarks.large_inputs` reads, of real prose."""

import random
from html import escape
from io import BytesIO

import xlsxwriter
from PIL import Image
from pptx import Presentation

from benchmarks.workload import prose
from tests.documents import samples

chance = random.Random(3)


def sentences(count, size):
    return [escape(prose(size, chance)) for _ in range(count)]


def pdf(pages):
    plain = str.maketrans("", "", "()\\")
    return samples.pdf([[s.translate(plain) for s in sentences(40, 75)] for _ in range(pages)])


def docx(pages):
    """Ten paragraphs a page, each in five runs of text, as Word leaves them after edits."""
    runs = (f"<w:r><w:t>{text}</w:t></w:r>" for text in sentences(50 * pages, 60))
    paragraphs = zip(*[runs] * 5, strict=True)
    return samples.docx("".join(f"<w:p>{''.join(each)}</w:p>" for each in paragraphs))


def xlsx(rows):
    with xlsxwriter.Workbook(file := BytesIO()) as book:
        sheet = book.add_worksheet()
        for row, text in enumerate(sentences(rows, 30)):
            sheet.write_row(row, 0, [row, text, *(chance.randrange(10**6) / 100 for _ in range(6))])
    return file.getvalue()


def pptx(slides):
    deck = Presentation()
    for _ in range(slides):
        slide = deck.slides.add_slide(deck.slide_layouts[1])
        slide.shapes.title.text, slide.placeholders[1].text = prose(40, chance), prose(500, chance)
    return samples.saved(deck.save)


def picture(megapixels, form):
    """Blurred noise, which compresses about as well as a photo."""
    side = int((megapixels * 1e6) ** 0.5)
    noise = Image.frombytes("RGB", (side // 20, side // 20), chance.randbytes(side**2 // 100))
    return samples.saved(noise.resize((side, side), Image.BILINEAR).save, form, compress_level=1)


def web_page(kilobytes):
    """Paragraphs, lists and tables with links, as in an encyclopedia's article."""

    def section():
        links = [f'<a href="/{len(text)}">{text[:20]}</a>{text[20:]}' for text in sentences(9, 70)]
        items, cells = ("".join(f"<{t}>{each}</{t}>" for each in links[:3]) for t in ("li", "td"))
        return f"<p>{' '.join(links[3:6])}</p><ul>{items}</ul><table><tr>{cells}</tr></table>"

    return f"<html><body>{''.join(section() for _ in range(kilobytes))}</body></html>".encode()
