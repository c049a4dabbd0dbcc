"""Small files that would take great memory are refused, in a process that has little."""

import gzip
import struct
import subprocess
import sys
import zipfile
import zlib

import openpyxl
import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory is Linux's")

CAPPED = """
import resource, sys
from wherenext import WherenextError
from wherenext.readers.pictures import read_picture
from wherenext.readers.tables import read_table

resource.setrlimit(resource.RLIMIT_DATA, (1500 << 20,) * 2)
for path in sys.argv[1:]:
    try:
        read_picture(path, 100) if path.endswith("png") else read_table(path)
    except WherenextError as error:
        print(error)
"""


def chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def test_files_past_the_limits_are_refused_under_a_memory_cap(tmp_path):
    rows = b"1,2\n" * (20 << 20)
    with zipfile.ZipFile(tmp_path / "packed.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.csv", rows)
    (tmp_path / "packed.csv.gz").write_bytes(gzip.compress(rows, 6) * 40)
    (tmp_path / "wide.csv").write_text(",".join(f"c{at}" for at in range(30_000)) + "\n" + "1," * 29_999 + "1")
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = "far"
    book.save(tmp_path / "sparse.xlsx")
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 60_000, 60_000, 8, 2, 0, 0, 0))
    (tmp_path / "vast.png").write_bytes(b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", b"") + chunk(b"IEND", b""))
    paths = sorted(tmp_path.iterdir())
    said = subprocess.run([sys.executable, "-c", CAPPED, *paths], capture_output=True, text=True, check=True).stdout
    for path, line in zip(paths, said.splitlines(), strict=True):
        assert path.name in line
        assert "more than" in line or "over" in line
