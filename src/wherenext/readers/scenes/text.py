"""DOTA and YOLO labels: a text file for each picture, and a row for each object."""

import re
from collections.abc import Iterator
from pathlib import Path

from wherenext.core.errors import WherenextError
from wherenext.readers.pictures import picture_size
from wherenext.readers.scenes.folders import Files, read_text
from wherenext.readers.scenes.scene import Labels, Scene, Tally, category_name

_USUAL_STEMS = ("data", "dataset", "classes")
_NAME_FILES = ("classes.txt", "obj.names", "classes.names")


def read_text_labels(files: Files, tally: Tally) -> list[Scene]:
    rows = {picture: (path, list(_rows(path))) for picture, path in files.label_files().items()}
    every = [fields for _, lines in rows.values() for _, fields in lines]
    is_dota = 2 * sum(len(fields) > 8 and not _is_number(fields[8]) for fields in every) > len(every)
    names = {} if is_dota or not every else _yolo_names(files)
    scenes = []
    for picture in files.pictures if rows else ():
        if picture not in rows:
            # YOLO marks a picture with no objects by leaving its label file out.
            fate = "left out, having no label file" if is_dota else "taken to hold nothing, having no label file"
            tally.note("picture", fate, picture.name)
            if is_dota:
                continue
        labels = Labels(picture, picture_size(picture) if is_dota else (1, 1), tally)
        path, lines = rows.get(picture, (picture, []))
        for number, fields in lines:
            where = f"{path.name} row {number}"
            if is_dota:
                _add_dota(labels, fields, where)
            else:
                _add_yolo(labels, fields, where, names)
        scenes.append(labels.scene())
    return scenes


def _rows(path: Path) -> Iterator[tuple[int, list[str]]]:
    for number, line in enumerate(read_text(path).splitlines(), 1):
        spaced = re.sub(r"[;\"]", " ", line)
        # Where spaces part the fields, a comma between digits is a decimal mark.
        spaced = re.sub(r"(?<=\d),(?=\d)", ".", spaced) if len(spaced.split()) > 4 else spaced
        fields = spaced.replace(",", " ").split()
        if fields and not fields[0].lower().startswith(("imagesource", "gsd", "acquisition", "#")):
            yield number, fields


def _add_dota(labels: Labels, fields: list[str], where: str) -> None:
    """Eight corner numbers, the class, and perhaps the difficulty."""
    words = fields[8:-1] if len(fields) > 9 and _is_number(fields[-1]) else fields[8:]
    if words and not _is_number(words[0]):
        labels.add(category_name(" ".join(words)), fields[:8], where)
    else:
        labels.skip(where)


def _add_yolo(labels: Labels, fields: list[str], where: str, names: dict[int, str]) -> None:
    """The class's number, then a box's centre and size or an outline's corners, and perhaps a confidence.

    A box may also be followed by a track's number, or by keypoints with their visibility.
    """
    if len(fields) < 5 or not all(map(_is_number, fields)) or not float(fields[0]).is_integer():
        return labels.skip(where)
    number, corners = int(float(fields[0])), [float(field) for field in fields[1:]]
    tracked = len(corners) == 6 and corners[5] >= 1 and corners[5].is_integer()
    posed = len(corners) > 6 and len(corners) % 3 == 1 and set(corners[6::3]) <= {0, 1, 2}
    corners = corners[: 4 if tracked or posed else len(corners) // 2 * 2]
    if names and number not in names:
        return labels.tally.note("label", "skipped, as the class's number has no name", where)
    if len(corners) == 4:
        x, y, width, height = corners
        corners = [x - width / 2, y - height / 2, x + width / 2, y + height / 2]
    return labels.add(names.get(number, f"class-{number}"), corners, where)


def _yolo_names(files: Files) -> dict[int, str]:
    import yaml

    above = [path for path in sorted(files.root.parent.glob("*")) if path.stem.lower() in _USUAL_STEMS]
    for path in sorted([*files.others, *above], key=lambda path: path.stem.lower() not in _USUAL_STEMS):
        names = None
        if path.name.lower() in _NAME_FILES:
            names = read_text(path).strip().splitlines()
        elif path.suffix.lower() in (".yaml", ".yml"):
            try:
                content = yaml.safe_load(read_text(path))
            except (yaml.YAMLError, RecursionError, ValueError, TypeError, AttributeError, LookupError) as error:
                raise WherenextError(f"{path} is not YAML that can be read. Put it right: {error}") from None
            names = content.get("names") if isinstance(content, dict) else None
        if isinstance(names, list | dict):
            pairs = names.items() if isinstance(names, dict) else enumerate(names)
            return {
                int(number): category_name(name)
                for number, name in pairs
                if re.fullmatch(r"[0-9]{1,9}", str(number)) and isinstance(name, str | int | float)
            }
    return {}


def _is_number(text: str) -> bool:
    return bool(re.fullmatch(r"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?", text))
