"""Data files carried inside a page, so that its downloads work when it is sent alone."""

import gzip
from base64 import b64encode
from collections.abc import Mapping
from dataclasses import dataclass

PAGE_BYTES = 5_900_000
PLAIN_BYTES = 150_000  # up to here a file is a plain link, which needs no script

_XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


@dataclass(frozen=True)
class Download:
    name: str
    size: str
    address: str  # the content itself, or the file beside the page
    packed: str = ""  # gzipped content, which the page's script unpacks

    @property
    def file_name(self) -> str:
        return self.name.rpartition("/")[2]

    @property
    def is_inside(self) -> bool:
        return self.address != self.name or bool(self.packed)

    @property
    def weight(self) -> int:
        return len(self.address) + len(self.packed)


def downloads(files: Mapping[str, bytes], room: int) -> dict[str, Download]:
    """Carry what fits in `room`: the tables first, and last the workbook that repeats them."""
    carried = {}
    for name in sorted(files, key=lambda name: name.endswith(".xlsx")):
        content = files[name]
        download = beside = Download(name, _size(len(content)), name)
        if len(content) < 10 * room:  # no use packing what cannot fit
            download = _inside(beside, content)
        if download.weight > room:
            download = beside
        room -= download.weight
        carried[name] = download
    return carried


def _inside(beside: Download, content: bytes) -> Download:
    is_workbook = beside.name.endswith(".xlsx")
    if is_workbook or len(content) <= PLAIN_BYTES:
        media = _XLSX if is_workbook else "text/csv;charset=utf-8"
        address = f"data:{media};base64,{b64encode(content).decode()}"
        return Download(beside.name, beside.size, address)
    return Download(beside.name, beside.size, beside.address, pack(content))


def pack(content: bytes) -> str:
    """As the page's script unpacks it."""
    return b64encode(gzip.compress(content, compresslevel=5, mtime=0)).decode()


def _size(count: int) -> str:
    return f"{count / 1e6:.1f} MB" if count >= 1e6 else f"{max(round(count / 1e3), 1)} KB"
