"""Reads Word, Excel and PowerPoint files as text. What cannot be text is named in its place."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from io import BytesIO, StringIO
from itertools import accumulate
from typing import Any
from zipfile import ZipFile

from tamago.adapters.documents.converted import ENCRYPTED, Converted, Unreadable
from tamago.adapters.file_kinds import LEGACY_OFFICE
from tamago.domain.text import OUTPUT_LIMIT

_SHOWN_AS_EMPTY = (
    (
        re.compile(rb"</f>(<v\s*/>|<v></v>)?</c>"),
        "[Some formulas were saved without their results, and show as empty cells.]",
    ),
    (re.compile(rb'<c [^<>]*t="e"'), "[Some cells hold errors, such as #N/A, and show as empty.]"),
)


def convert(data: bytes, _: int) -> Converted:
    if data.startswith(LEGACY_OFFICE):
        return Converted(_legacy(data))
    archive = ZipFile(BytesIO(data))
    folders = {name.partition("/")[0] for name in archive.namelist()}
    if "word" in folders:
        return Converted(_words(data, archive))
    if "ppt" in folders:
        return Converted("\n".join(_slides(data)))
    sheets = [archive.read(n) for n in archive.namelist() if n.startswith("xl/worksheets/")]
    notes = [note for pattern, note in _SHOWN_AS_EMPTY if any(map(pattern.search, sheets))]
    if any(name.startswith("xl/comments") for name in archive.namelist()):
        notes.append("[Some cells have comments, which are not shown.]")
    return Converted(_sheets(data, notes))


def _legacy(data: bytes) -> str:
    def has_stream(name: str) -> bool:
        return f"{name}\0".encode("utf-16-le") in data

    if has_stream("EncryptedPackage"):
        raise Unreadable(ENCRYPTED)
    if has_stream("WordDocument") or has_stream("PowerPoint Document"):
        raise Unreadable("It is in the old .doc or .ppt format. Save it as .docx, .pptx or PDF.")
    return _sheets(data)


def _words(data: bytes, archive: ZipFile) -> str:
    import mammoth
    from bs4 import BeautifulSoup

    from tamago.adapters.web.readable import readable

    html = mammoth.convert_to_html(
        BytesIO(data),
        style_map="comment-reference => sup",
        convert_image=lambda image: [mammoth.html.text(_picture(image.alt_text))],
    ).value
    # Mammoth leaves these out, and a letterhead is often where the address and the number are.
    parts = (n for n in archive.namelist() if re.fullmatch(r"word/(header|footer)\d*\.xml", n))
    paragraphs = (p for part in parts for p in BeautifulSoup(archive.read(part), "xml")("w:p"))
    lines = ("".join(run.text or " " for run in each(["w:t", "w:tab"])) for each in paragraphs)
    margins = " | ".join(dict.fromkeys(filter(None, map(str.strip, lines))))
    return f"[Header and footer: {margins}]\n\n" * bool(margins) + readable(html)


def _sheets(data: bytes, notes: Sequence[str] = ()) -> str:
    from python_calamine import CalamineWorkbook, PasswordError, SheetVisibleEnum

    try:
        book = CalamineWorkbook.from_filelike(BytesIO(data))
    except PasswordError:
        raise Unreadable(ENCRYPTED) from None
    titles, sections = [], []
    for about in book.sheets_metadata:
        sheet = book.get_sheet_by_name(about.name)
        title = sheet.name + " (hidden)" * (about.visible != SheetVisibleEnum.Visible)
        row, column = sheet.start or (0, 0)
        corner = f", from row {row + 1} and column {column + 1}" * bool(row or column)
        titles.append(title)
        sections.append(f"[Sheet: {title}{corner}]\n{_table(sheet.to_python())}")
    text = "\n".join([*notes, "\n\n".join(sections)])
    if len(sections) > 1 and len(text.encode()) > OUTPUT_LIMIT // 2:
        return f"{_contents(titles, sections, first_line=len(notes) + 2)}\n{text}"
    return text


def _contents(titles: list[str], sections: list[str], first_line: int) -> str:
    """Says where each sheet starts, since the first page of a long workbook may show only one."""
    starts = accumulate((text.count("\n") + 2 for text in sections), initial=first_line)
    places = (f"{title} at line={line}" for title, line in zip(titles, starts, strict=False))
    return f"[Sheets: {', '.join(places)}]"


def _slides(data: bytes) -> Iterator[str]:
    from pptx import Presentation

    for number, slide in enumerate(Presentation(BytesIO(data)).slides, 1):
        yield f"[Slide {number}]"
        yield from filter(None, _shapes(slide.shapes))
        notes = slide.notes_slide.notes_text_frame if slide.has_notes_slide else None
        yield f"Notes: {notes.text}\n" if notes and notes.text else ""


def _shapes(shapes: Iterable[Any]) -> Iterator[str]:
    from pptx.shapes.picture import Picture

    for shape in shapes:
        if hasattr(shape, "shapes"):
            yield from _shapes(shape.shapes)
        elif shape.has_text_frame:
            yield shape.text_frame.text.replace("\v", "\n")
        elif isinstance(shape, Picture):
            yield _picture(shape.name)
        elif getattr(shape, "has_table", False):
            yield _table([cell.text for cell in row.cells] for row in shape.table.rows)
        elif getattr(shape, "has_chart", False):
            for plot in shape.chart.plots:
                series = ([each.name, *each.values] for each in plot.series)
                yield _table([["[Chart]", *plot.categories], *series])
        elif hasattr(shape, "has_chart"):
            yield f"[Diagram or object, not shown: {shape.name}]"


def _picture(description: str | None) -> str:
    return f"[Picture, not shown: {description}]" if description else "[Picture, not shown]"


def _table(rows: Iterable[Iterable[object]]) -> str:
    """Gives rows as CSV."""
    writer = csv.writer(text := StringIO(), lineterminator="\n")
    writer.writerows([_number(c) if isinstance(c, float) else c for c in row] for row in rows)
    return text.getvalue().removesuffix("\n")


def _number(value: float) -> str:
    """Gives the 15 digits that a spreadsheet shows, but all of a whole number: it may be an id."""
    return str(int(value)) if value.is_integer() and abs(value) <= 2**53 else f"{value:.15g}"
