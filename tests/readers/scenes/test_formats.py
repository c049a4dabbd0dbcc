import json
import logging

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image

from wherenext import WherenextError
from wherenext.core.grid import Grid
from wherenext.readers.scenes import folders, read_scenes, read_split

DOTA = "imagesource:GoogleEarth\ngsd:0.1\n10 10 30 10 30 30 10 30 small-car 0\n150 60 190 70 180 90 140 80 bus 1\n"
COCO = {
    "images": [{"id": 7, "file_name": "a.png", "width": 200, "height": 100}],
    "categories": [{"id": 1, "name": "Small Car"}, {"id": 2, "name": "Bus"}],
    "annotations": [
        {"image_id": 7, "category_id": 1, "bbox": [10, 10, 20, 20]},
        {"image_id": 7, "category_id": 2, "bbox": [140, 60, 50, 30]},
    ],
}
XVIEW = {
    "features": [
        {"properties": {"image_id": "a.png", "type_id": 18, "bounds_imcoords": "10,10,30,30"}},
        {"properties": {"image_id": "a.png", "type_id": 19, "bounds_imcoords": "140,60,190,90"}},
    ]
}
FORMATS = {
    "DOTA": {"labelTxt/a.txt": DOTA},
    "DOTA from a spreadsheet": {"labelTxt/A.TXT": "\ufeff" + DOTA.replace(" ", ";").replace("\n", "\r\n\r\n")},
    "YOLO": {"labels/a.txt": "0 .1 .2 .1 .2\n1 .825 .75 .25 .3\n", "data.yaml": "names: [small car, bus]"},
    "YOLO with decimal commas": {"a.txt": "0 0,1 0,2 0,1 0,2\n1 0,825 0,75 0,25 0,3", "obj.names": "small car\nbus"},
    "oriented YOLO": {
        "labels/a.txt": "0 .05 .1 .15 .1 .15 .3 .05 .3\n1 .75 .6 .95 .7 .9 .9 .7 .8\n",
        "classes.txt": "small_car\nbus\n",
    },
    "COCO": {"labels.json": json.dumps(COCO)},
    "YOLO with tracks, keypoints and a stray file": {
        "labels/a.txt": "0 .1 .2 .1 .2 0.9 1\n1 .825 .75 .25 .3 .1 .1 2 0 0 0\n",
        "coco8.yaml": "names: [person, bicycle]",
        "data.yaml": "names: [small car, bus]",
    },
    "COCO among other files": {
        "instances.json": json.dumps(COCO),
        "keypoints.json": json.dumps(COCO),
        "captions.json": json.dumps({"images": COCO["images"], "annotations": [{"image_id": 7, "caption": "cars"}]}),
        "log.json": "{}\n{}",
        "a.txt": "taken at noon",
    },
    "COCO in shares": {
        "labels.json": json.dumps(COCO)
        .replace("10, 10, 20, 20", "0.05, 0.1, 0.1, 0.2")
        .replace("140, 60, 50, 30", "0.7, 0.6, 0.25, 0.3")
    },
    "xView": {"xView_train.geojson": json.dumps(XVIEW)},
}


def write(folder, files, pictures=("images/a.png",)):
    for name in [*files, *pictures]:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if name in files:
            (folder / name).write_bytes(files[name] if isinstance(files[name], bytes) else files[name].encode())
        else:
            Image.new("RGB", (200, 100)).save(folder / name)
    return folder


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_the_same_objects(name, tmp_path):
    (scene,), _ = read_scenes(write(tmp_path, FORMATS[name]), "train")
    assert scene.categories == ("small-car", "bus")
    np.testing.assert_allclose(scene.centres, [[0.1, 0.2], [0.825, 0.75]])
    assert np.argwhere(scene.counts(Grid(2, 5), ["bus", "Small Car", "ship"])).tolist() == [[0, 1, 4], [1, 0, 0]]


def test_labels_that_cannot_be_used_are_counted_with_their_place(tmp_path, caplog):
    rows = "1 2 3 bus\n300 10 320 10 320 30 300 30 bus 0\n190 90 230 90 230 130 190 130 bus 0\n"
    with caplog.at_level(logging.WARNING, "wherenext"):
        (scene,), _ = read_scenes(write(tmp_path, {"a.txt": DOTA + rows}))
    assert len(scene.categories) == 3
    for note in ("no box can be read there: a.txt row 5", "outside the picture: a.txt row 6", "picture: a.txt row 7"):
        assert note in caplog.text


def test_splits_that_share_a_folder_of_pictures_are_told_apart_by_their_json_files(tmp_path):
    other = json.dumps(COCO).replace("a.png", "b.png")
    files = {"annotations/instances_train.json": json.dumps(COCO), "annotations/instances_test.json": other}
    write(tmp_path, files, ["images/a.png", "images/b.png"])
    names = {
        split: [scene.image.name for scene in read_split(tmp_path, split)] for split in ("train", "val", "test", None)
    }
    assert names == {"train": ["a.png"], "val": [], "test": ["b.png"], None: []}


def test_a_file_past_the_limit_is_refused_unread(tmp_path, monkeypatch):
    monkeypatch.setattr(folders, "MOST_TEXT_BYTES", 20)
    with pytest.raises(WherenextError, match=r"a\.txt is larger than"):
        read_scenes(write(tmp_path, {"a.txt": DOTA}))


def test_yaml_aliases_are_not_expanded(tmp_path):
    levels = "".join(f"l{at}: &l{at} [{f'*l{at - 1},' * 9}]\n" for at in range(1, 12))
    files = {"a.txt": "0 .5 .5 .1 .1", "data.yaml": f"l0: &l0 x\n{levels}names: [bus, *l11]"}
    assert read_scenes(write(tmp_path, files))[0][0].categories == ("bus",)


ODD = ["nan", "inf", "-1", "0", "1e999", "1e-999", "9" * 5000, "²", "٣", ".", "", "bus", "\x00", "0,5", "2020-13-45"]
WORDS = st.sampled_from(ODD) | st.floats(-1, 300).map(str) | st.text(max_size=4)
LINES = st.lists(st.lists(WORDS, max_size=11).map(" ".join), max_size=3).map("\n".join)
VALUES = st.recursive(
    st.none() | st.booleans() | st.floats() | st.sampled_from([0, -1, 10**400]) | WORDS,
    lambda inner: st.lists(inner, max_size=5) | st.dictionaries(WORDS, inner, max_size=2),
    max_leaves=6,
)


@st.composite
def spoilt(draw, content):
    """The content with one part, at any depth, replaced or left out."""
    if not isinstance(content, dict | list) or draw(st.integers(0, 7)) == 7:
        return draw(VALUES)
    copy, at = (
        content.copy(),
        draw(st.sampled_from(list(content) if isinstance(content, dict) else range(len(content)))),
    )
    if draw(st.integers(0, 7)) == 7:
        del copy[at]
    else:
        copy[at] = draw(spoilt(content[at]))
    return copy


@pytest.mark.parametrize(
    ("name", "contents"),
    [
        ("a.txt", LINES | LINES.map(DOTA.__add__) | st.binary(max_size=40)),
        (
            "data.yaml",
            st.binary(max_size=20) | WORDS.map("names: [{}]".format) | WORDS.map("names:\n ? {}\n : a".format),
        ),
        ("labels.json", spoilt(COCO).map(json.dumps) | spoilt(XVIEW).map(json.dumps) | st.binary(max_size=20)),
    ],
    ids=["rows", "names", "catalogues"],
)
@settings(max_examples=150, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(data=st.data())
def test_any_labels_give_sound_scenes_or_our_own_error(name, contents, tmp_path, data):
    write(tmp_path, {name: data.draw(contents)} | ({"a.txt": "0 .5 .5 .1 .1"} if name == "data.yaml" else {}))
    try:
        (scene,), _ = read_scenes(tmp_path)
    except WherenextError:
        return
    assert ((scene.centres >= 0) & (scene.centres <= 1)).all()
    assert scene.counts(Grid(3, 3), sorted(set(scene.categories))).sum() == len(scene.categories)


def test_the_published_test_scenes_give_the_protocol_its_tasks(real_data):
    scenes, six = read_split(real_data / "dota", "test"), "small-vehicle large-vehicle plane storage-tank ship harbor"
    cells = np.array([(scene.counts(Grid(5, 5), six.split()) > 0).sum((1, 2)) for scene in scenes]).ravel()
    assert (len(scenes), (cells > 0).sum(), round(cells[cells > 0].mean() / 5, 2)) == (171, 413, 1.78)
