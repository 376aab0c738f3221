"""The look of a sheet in Excel's older format."""

import io
from pathlib import Path

from reportkit.data.files.workbook.look import Look
from reportkit.data.files.workbook.number_format import number_format


def xls_look(path: Path, name: str) -> Look:
    import xlrd

    look = Look()
    with xlrd.open_workbook(path, io.StringIO(), formatting_info=True, on_demand=True) as book:
        sheet = book.sheet_by_name(name)
        codes = {key: found.format_str or "" for key, found in book.format_map.items()}
        formats = [number_format(codes.get(style.format_key, "")) for style in book.xf_list]
    for row in range(sheet.nrows):
        for column, kind in enumerate(sheet.row_types(row)):
            if kind == xlrd.XL_CELL_NUMBER and (show := formats[sheet.cell_xf_index(row, column)]):
                look.formats[row][column] = show
    look.hidden_rows = {row for row, about in sheet.rowinfo_map.items() if about.hidden}
    look.hidden_columns = {column for column, about in sheet.colinfo_map.items() if about.hidden}
    return look
