"""The campaign's SQLite file: an append-only log, the tables that its entries carry, and a cache of checkpoints."""

import json
import sqlite3
import threading
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wherenext.core.errors import WherenextError
from wherenext.core.log import Entry

if TYPE_CHECKING:
    import pandas as pd

APPLICATION_ID = 0x574E5854  # "WNXT"
FORMAT_VERSION = 1
MIGRATIONS: dict[int, Callable[[sqlite3.Connection], None]] = {}
"""For each older format version, the step that turns it into the next."""
LOCK_WAIT_S = 60
_PART_BYTES = 1 << 26  # SQLite holds at most 1 GB in a cell.

_SCHEMA = f"""
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE log (position INTEGER PRIMARY KEY, time TEXT NOT NULL, kind TEXT NOT NULL, status TEXT NOT NULL,
                  body TEXT NOT NULL);
CREATE TABLE frames (position INTEGER, name TEXT, part INTEGER, parquet BLOB NOT NULL,
                     PRIMARY KEY (position, name, part));
CREATE TABLE checkpoints (results INTEGER, digest TEXT, part INTEGER, data BLOB NOT NULL,
                          PRIMARY KEY (results, digest, part));
"""


class LogMovedError(Exception):
    """Another process wrote to the campaign while this one was working out its change."""


class CampaignFile:
    """A file is open only during a call, so it can be copied, moved or deleted at any other time."""

    def __init__(self, path: Path | None) -> None:
        self.path = path
        self._memory = None
        self._lock = threading.RLock()
        if path is None:
            self._memory = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
            self._memory.executescript(_SCHEMA)

    def move_to(self, path: Path) -> None:
        """Move a campaign from memory to a new file, whole or not at all."""
        assert self._memory is not None
        partial = path.with_name(f".{uuid.uuid4().hex}.partial")
        try:
            with closing(sqlite3.connect(partial)) as copy:
                self._memory.backup(copy)
            path.touch(exist_ok=False)
            partial.replace(path)
        except (OSError, sqlite3.Error) as error:
            check_free(path)
            raise WherenextError(f"{path} cannot be written ({error}). Check the folder and the disk.") from error
        finally:
            partial.unlink(missing_ok=True)
        self._memory.close()
        self.path, self._memory = path.absolute(), None

    def status(self) -> dict[str, Any]:
        """The status as the last change left it."""
        with self._transaction() as database:
            (status,) = database.execute("SELECT status FROM log ORDER BY position DESC LIMIT 1").fetchone()
            return dict(json.loads(status))

    def entries_after(self, known: Sequence[Entry]) -> list[Entry] | None:
        """The entries that follow those `known`, or None if the file no longer begins with them."""
        with self._transaction() as database:
            if not _holds(database, known):
                return None
            names: dict[int, list[str]] = {}
            for position, name in database.execute("SELECT position, name FROM frames WHERE part = 0"):
                names.setdefault(position, []).append(name)
            rows = database.execute(
                "SELECT position, kind, body, time FROM log WHERE position > ? ORDER BY position", [len(known)]
            )
            return [
                Entry(kind, json.loads(body), _Frames(self, position, names.get(position, [])), time)
                for position, kind, body, time in rows
            ]

    def append(self, known: Sequence[Entry], entry: Entry, status: Mapping[str, Any]) -> Entry:
        """Add an entry, provided that the log is still just those `known`. Returns the entry as it is stored."""
        position = len(known) + 1
        frames = {name: frame.to_parquet(index=False, compression="zstd") for name, frame in entry.frames.items()}
        with self._transaction("IMMEDIATE") as database:
            (length,) = database.execute("SELECT coalesce(max(position), 0) FROM log").fetchone()
            if length != len(known) or not _holds(database, known):
                raise LogMovedError
            row = (position, entry.time, entry.kind, json.dumps(status), json.dumps(entry.body, allow_nan=False))
            database.execute("INSERT INTO log VALUES (?, ?, ?, ?, ?)", row)
            for name, parquet in frames.items():
                database.executemany("INSERT INTO frames VALUES (?, ?, ?, ?)", _in_parts(position, name, parquet))
        return Entry(entry.kind, entry.body, _Frames(self, position, list(frames)), entry.time)

    def frame(self, position: int, name: str) -> "pd.DataFrame":
        import pyarrow
        import pyarrow.parquet

        with self._transaction() as database:
            query = "SELECT parquet FROM frames WHERE position = ? AND name = ? ORDER BY part"
            parquet = b"".join(part for (part,) in database.execute(query, [position, name]))
            return pyarrow.parquet.ParquetFile(pyarrow.BufferReader(parquet)).read().to_pandas()

    def checkpoint(self, digest_of: Callable[[int], str], most: int) -> bytes | None:
        """The furthest checkpoint, of at `most` so many results, that was made from the results as they now stand."""
        with self._transaction() as database:
            query = "SELECT results, digest FROM checkpoints WHERE part = 0 AND results <= ? ORDER BY results DESC"
            for results, digest in database.execute(query, [most]).fetchall():
                if digest == digest_of(results):
                    query = "SELECT data FROM checkpoints WHERE results = ? AND digest = ? ORDER BY part"
                    return b"".join(part for (part,) in database.execute(query, [results, digest]))
        return None

    def keep_checkpoint(self, results: int, digest: str, data: bytes) -> None:
        """Keep this checkpoint, the one before it, and the one from before any result."""
        with self._transaction("IMMEDIATE") as database:
            database.execute(
                "DELETE FROM checkpoints WHERE results >= :results OR results BETWEEN 1 AND "
                "(SELECT max(results) FROM checkpoints WHERE results < :results) - 1",
                {"results": results},
            )
            database.executemany("INSERT INTO checkpoints VALUES (?, ?, ?, ?)", _in_parts(results, digest, data))

    @contextmanager
    def _transaction(self, mode: str = "DEFERRED") -> Iterator[sqlite3.Connection]:
        try:
            with self._lock, self._connection() as database, database:
                database.execute(f"BEGIN {mode}")
                self._check_format(database)
                yield database
        except sqlite3.OperationalError as error:
            raise WherenextError(
                f"{self.path} cannot be used ({error}), and is unchanged. Check that it is a campaign, that the disk "
                "has room, that you may write there, and that no other program holds it."
            ) from error
        except (sqlite3.DatabaseError, ValueError, TypeError, OSError) as error:
            raise WherenextError(
                f"{self.path} is not a campaign, or is damaged ({error}). Give the file that init made, or a copy."
            ) from error

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        if self._memory is not None:
            yield self._memory
            return
        assert self.path is not None
        if not self.path.is_file():
            raise WherenextError(f"There is no campaign {self.path}. Check the name, or start one with init.")
        with closing(sqlite3.connect(self.path, LOCK_WAIT_S, isolation_level=None)) as database:
            database.execute("PRAGMA trusted_schema = OFF")
            yield database

    def _check_format(self, database: sqlite3.Connection) -> None:
        if database.execute("PRAGMA application_id").fetchone() != (APPLICATION_ID,):
            raise WherenextError(f"{self.path} is not a campaign. Give the file that init made.")
        (version,) = database.execute("PRAGMA user_version").fetchone()
        while version in MIGRATIONS:
            MIGRATIONS[version](database)
            version += 1
            database.execute(f"PRAGMA user_version = {version}")
        if version != FORMAT_VERSION:
            raise WherenextError(
                f"{self.path} has format version {version}, and this wherenext reads up to {FORMAT_VERSION}. "
                "Upgrade wherenext to open it."
            )


def check_free(path: Path) -> None:
    """Refuse a name that a new campaign cannot have."""
    if path.exists():
        raise WherenextError(f"{path} already exists, and is never overwritten. Choose another name.")
    if not path.parent.is_dir():
        raise WherenextError(f"There is no folder {path.parent}. Make it first.")


def _holds(database: sqlite3.Connection, known: Sequence[Entry]) -> bool:
    query = "SELECT time FROM log WHERE position = ?"
    return not known or bool(database.execute(query, [len(known)]).fetchone() == (known[-1].time,))


def _in_parts(number: int, name: str, data: bytes) -> Iterator[tuple[int, str, int, memoryview]]:
    for part, start in enumerate(range(0, len(data) or 1, _PART_BYTES)):
        yield number, name, part, memoryview(data)[start : start + _PART_BYTES]


class _Frames(Mapping[str, "pd.DataFrame"]):
    """An entry's tables, read when they are asked for."""

    def __init__(self, file: CampaignFile, position: int, names: list[str]) -> None:
        self._file, self._position, self._names = file, position, names

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __getitem__(self, name: str) -> "pd.DataFrame":
        if name not in self._names:
            raise KeyError(name)
        return self._file.frame(self._position, name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)
