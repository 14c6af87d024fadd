import re
from datetime import date
from io import BytesIO
from pathlib import Path

import pytest
import xlsxwriter
from PIL import Image
from pptx import Presentation

from tamago.adapters.documents.reader import Documents
from tamago.adapters.file_kinds import LEGACY_OFFICE
from tamago.domain.errors import Failed
from tamago.domain.redaction import MARKER
from tamago.wiring.workspace import launcher
from tests.documents import samples
from tests.support.tools import use


async def read(scenario, name, data, **arguments):
    (scenario.workspace / name).write_bytes(data)
    return await use(scenario, "read_file", path=name, **arguments)


async def test_a_long_pdf_is_read_from_any_page_without_its_secrets(scenario):
    scenario.app.redactor.learn(["sk-QZQZQZQZQZQZ"])
    data = samples.pdf(
        [[f"Clause {n} sk-QZQZQZQZQZQZ", *["words " * 20] * 25] for n in range(1, 501)]
    )
    first = await read(scenario, "lease", data)
    assert first.text.startswith(f"[Page 1]\nClause 1 {MARKER}\nwords")
    assert re.findall(r"Clause (\d+)", first.text) == ["1", "2", "3", "4", "5"]
    assert first.text.endswith("[That was up to page 5 of 500. Read on with page=6.]")
    last = await read(scenario, "lease", data, page=500)
    assert (last.text[:21], "Read on" in last.text) == ("[Page 500]\nClause 500", False)
    assert first.images == ()


async def test_a_pdf_page_longer_than_a_result_is_read_on_within_it(scenario):
    data = samples.pdf([["one"], [f"{n} " + "words " * 15 for n in range(250)], ["three"]])
    start = (await read(scenario, "a.pdf", data, page=2)).text
    offset = int(re.search(r"Read on with page=2 and offset=(\d+)\.]$", start)[1])
    rest = (await read(scenario, "a.pdf", data, page=2, offset=offset)).text
    assert re.findall(r"^(\d+) words", start + "\n" + rest, re.M) == [*map(str, range(250))]
    assert rest.endswith("Read on with page=3.]")


async def test_a_scan_is_shown_a_few_pages_at_a_time(scenario):
    result = await read(scenario, "scan.pdf", samples.scan(5))
    assert result.text.endswith("page 4 of 5. Read on with page=5.]")
    assert [samples.colour(image, 0.1, 0.5) for image in result.images] == ["R"] * 4


async def test_a_word_file_is_read_in_pages_with_its_tables_and_letterhead(scenario):
    cells = "".join(f"<w:tc>{samples.paragraph(text)}</w:tc>" for text in ("Rent", "900 €"))
    clauses = "".join(samples.paragraph(f"Clause {n}. " + "é" * 200) for n in range(60))
    data = samples.docx(f"<w:tbl><w:tr>{cells}</w:tr></w:tbl>{clauses}", samples.paragraph("Tel 5"))
    first, second, third = [(await read(scenario, "a.docx", data, page=n)).text for n in (0, 2, 3)]
    assert first.startswith("[Header and footer: Tel 5]\n\n| Rent | 900 € |")
    assert first.endswith("page 1 of 2. Read on with page=2.]")
    assert re.findall(r"Clause (\d+)\. é{200}", first + second) == [*map(str, range(60))]
    assert "no page 3" in third


async def test_a_workbook_gives_every_sheet_as_csv(scenario):
    with xlsxwriter.Workbook(file := BytesIO()) as book:
        sheet = book.add_worksheet("Bills")
        sheet.write_row(0, 0, ["Gas, March", 12, 0.1 + 0.2])
        sheet.write_datetime(0, 3, date(2026, 3, 1), book.add_format({"num_format": "d/m/yy"}))
        sheet.write_formula(0, 4, "=B1*2", None, 24)
        book.add_worksheet("Notes").write(2, 1, "paid")
    assert (await read(scenario, "a.XLSX", file.getvalue())).text == (
        '[Sheet: Bills]\n"Gas, March",12,0.3,2026-03-01,24\n\n'
        "[Sheet: Notes, from row 3 and column 2]\npaid"
    )


async def test_slides_give_their_text_tables_and_notes(scenario):
    deck = Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[5])
    slide.shapes.title.text = "Plans"
    slide.shapes.add_group_shape().shapes.add_textbox(0, 0, 9, 9).text = "Grouped"
    slide.shapes.add_table(1, 2, 0, 0, 9, 9).table.cell(0, 1).text = "Q2"
    slide.notes_slide.notes_text_frame.text = "Speak up"
    result = await read(scenario, "a.pptx", samples.saved(deck.save))
    assert result.text == "[Slide 1]\nPlans\nGrouped\n,Q2\nNotes: Speak up"


async def test_html_is_source_to_edit_unless_a_page_is_asked_for(scenario):
    html = f"<h1>Café</h1><script>{'x' * 20_000}</script>".encode("cp1252")
    source = (await read(scenario, "a.html", html)).text
    assert source.startswith("[This is the source. page=1 gives only its text.]\n<h1>Café</h1>")
    assert (await read(scenario, "a.html", html, page=1)).text == "# Café"


async def test_a_photo_is_upright_scaled_and_without_its_metadata(scenario):
    exif = Image.Exif()
    exif.update({0x0112: 6, 0x010F: "Private camera"})
    jpeg = await read(scenario, "photo", samples.picture((4000, 1000), "JPEG", exif=exif))
    heic = await read(scenario, "a.heic", Path(__file__).with_name("turned.heic").read_bytes())
    assert jpeg.text == "[JPEG image of 1000x4000 pixels, scaled to 39%]"
    for result, size in ((jpeg, (392, 1568)), (heic, (64, 128))):
        (image,) = result.images
        assert (image.mime, Image.open(BytesIO(image.data)).size) == ("image/jpeg", size)
        assert samples.colour(image, 0.5, 0.1) + samples.colour(image, 0.5, 0.9) == "RB"
        assert b"Private" not in image.data


@pytest.mark.parametrize(
    ("name", "data", "words"),
    [
        ("a.pdf", samples.locked_pdf(), "encrypted with a password"),
        ("a.docx", LEGACY_OFFICE + "EncryptedPackage\0".encode("utf-16-le"), "encrypted with"),
        ("a.pdf", b"%PDF-1.7 and no more", "damaged, or is not a PDF"),
        ("a.docx", samples.docx("")[:99], "damaged, or is not an Office file"),
        ("a.png", samples.picture()[:60], "damaged, or is not a picture"),
    ],
    ids=["locked pdf", "locked docx", "pdf", "docx", "png"],
)
async def test_a_broken_or_encrypted_file_gets_a_clear_error(scenario, name, data, words):
    result = await read(scenario, name, data)
    assert not result.ok
    assert result.text.startswith(f"Cannot read {name}: It is {words}")


async def test_converting_is_bounded_in_time_and_memory(scenario):
    with pytest.raises(Failed, match=r"took over 0\.01 s"):
        await Documents(launcher(scenario.app), seconds=0.01).read(samples.pdf([["a"]]), "a.pdf")
    huge = samples.saved(Image.new("1", (12_000, 12_000)).save, "TIFF", compression="group4")
    with pytest.raises(Failed, match="memory"):
        await Documents(launcher(scenario.app), memory=200 * 2**20).read(huge, "a.tif")


async def test_a_sheet_keeps_a_long_id_whole_and_says_that_errors_show_as_empty(scenario):
    with xlsxwriter.Workbook(file := BytesIO()) as book:
        sheet = book.add_worksheet("Orders")
        sheet.write_formula("A1", "=1/0", None, "#DIV/0!")
        sheet.write("B1", 1234567890123456)
    note, *rest = (await read(scenario, "a.xlsx", file.getvalue())).text.splitlines()
    assert "errors" in note
    assert rest == ["[Sheet: Orders]", ",1234567890123456"]


async def test_a_long_workbook_says_where_its_sheets_are_and_what_is_hidden(scenario):
    with xlsxwriter.Workbook(file := BytesIO()) as book:
        orders = book.add_worksheet("Orders")
        orders.write_column(0, 0, [f"order {n}\nof two lines" for n in range(1000)])
        orders.write_comment(0, 0, "Disputed")
        book.add_worksheet("Old").hide()
        book.add_worksheet("Totals").write_row(0, 0, ["Sum", 42])
    contents, note, *_ = (await read(scenario, "a.xlsx", file.getvalue())).text.splitlines()
    assert contents == "[Sheets: Orders at line=3, Old (hidden) at line=2005, Totals at line=2008]"
    assert "comments" in note
    totals = await read(scenario, "a.xlsx", file.getvalue(), line=2008)
    assert totals.text.startswith("[Sheet: Totals]\nSum,42")


async def test_a_sheet_is_kept_though_its_name_reads_like_a_hidden_ones_title(scenario):
    with xlsxwriter.Workbook(file := BytesIO()) as book:
        book.add_worksheet("Old (hidden)").write(0, 0, "shown")
        hidden = book.add_worksheet("Old")
        hidden.write(0, 0, "tucked away")
        hidden.hide()
    lines = (await read(scenario, "a.xlsx", file.getvalue())).text.splitlines()
    assert [line for line in lines if line and line[0] != "["] == ["shown", "tucked away"]
