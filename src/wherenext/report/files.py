"""Writing a file whole or not at all."""

import uuid
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from wherenext.core.errors import WherenextError


def check_output(path: str | Path, suffixes: Collection[str]) -> Path:
    """Refuse a name that cannot be written, before any work is done."""
    file = Path(path).expanduser()
    if file.suffix.lower() not in suffixes:
        raise WherenextError(f"{file} is not a kind of file that can be written here. End it in {', '.join(suffixes)}.")
    if not file.parent.is_dir():
        raise WherenextError(f"There is no folder {file.parent}. Make it first.")
    if file.is_dir():
        raise WherenextError(f"{file} is a folder. Give a file's name.")
    return file


@contextmanager
def writing(path: str | Path, suffixes: Collection[str]) -> Iterator[Path]:
    """A name to write to. The file takes the place of `path` only if the block ends well."""
    file = check_output(path, suffixes)
    partial = file.with_name(f".{uuid.uuid4().hex}{file.suffix.lower()}")
    try:
        partial.touch()
        partial.unlink()
        yield partial
        partial.replace(file)
    except OSError as error:
        raise WherenextError(
            f"{file} cannot be written ({error.strerror}). Close it in other programs, or choose another name."
        ) from error
    finally:
        partial.unlink(missing_ok=True)
