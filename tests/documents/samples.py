"""Builds small documents and pictures."""

import zipfile
from io import BytesIO

import pypdfium2 as pdfium
from PIL import Image


def saved(save, *arguments, **options):
    save(file := BytesIO(), *arguments, **options)
    return file.getvalue()


def picture(size=(40, 20), form="PNG", **options):
    """Red on the left and blue on the right."""
    image = Image.new("RGB", size, "blue")
    image.paste("red", (0, 0, size[0] // 2, size[1]))
    return saved(image.save, form, **options)


def colour(image, x, y):
    """The strongest of red, green and blue at a share of the width and height."""
    opened = Image.open(BytesIO(image.data)).convert("RGB")
    pixel = opened.getpixel((int(opened.width * x), int(opened.height * y)))
    return "RGB"[pixel.index(max(pixel))]


def pdf(pages, trailer=""):
    """Each page is a list of lines."""
    kids = " ".join(f"{4 + 2 * n} 0 R" for n in range(len(pages)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]>>"]
    objects.append("<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>")
    for lines in pages:
        text = "BT /F 2 Tf 2 TL 20 780 Td " + "".join(f"({line}) ' " for line in lines) + "ET"
        page = "<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Resources<</Font<</F 3 0 R>>>>"
        objects.append(f"{page}/Contents {len(objects) + 2} 0 R>>")
        objects.append(f"<</Length {len(text)}>>stream\n{text}\nendstream")
    body, table = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, each in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{each}\nendobj\n"
    end = f"trailer<</Root 1 0 R/Size {len(objects) + 1}{trailer}>>\nstartxref\n{len(body)}\n%%EOF"
    return (body + table + end).encode()


def locked_pdf():
    lock = f"<</Filter/Standard/V 1/R 2/P -4/O<{'11' * 32}>/U<{'22' * 32}>>>"
    return pdf([["text"]], f"/Encrypt{lock}/ID[<00><00>]")


def scan(pages):
    document = pdfium.PdfDocument.new()
    for _ in range(pages):
        page, image = document.new_page(400, 20), pdfium.PdfImage.new(document)
        image.load_jpeg(BytesIO(picture(form="JPEG")), inline=True)
        image.set_matrix(pdfium.PdfMatrix().scale(400, 20))
        page.insert_obj(image)
        page.gen_content()
    return saved(document.save)


def docx(body, header=""):
    space = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
    with zipfile.ZipFile(file := BytesIO(), "w") as archive:
        archive.writestr(
            "word/document.xml", f"<w:document {space}><w:body>{body}</w:body></w:document>"
        )
        archive.writestr("word/header1.xml", f"<w:hdr {space}>{header}</w:hdr>")
    return file.getvalue()


def paragraph(text):
    return f"<w:p><w:r><w:t>{text}</w:t></w:r></w:p>"
