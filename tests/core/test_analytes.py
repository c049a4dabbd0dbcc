import csv
from importlib.resources import files

import pytest

from wherenext.core.analytes import cas_number, identify, is_lab_standard, same_analyte

ROWS = list(csv.DictReader(files("wherenext.core").joinpath("analytes.csv").read_text("utf-8").splitlines()))


def test_the_forty_pfas_are_built_in_with_sound_numbers_and_no_shared_alias():
    assert sum(row["group"] == "PFAS" for row in ROWS) == 40
    for row in ROWS:
        assert all(map(cas_number, filter(None, row["cas"].split("|"))))
        spellings = filter(None, f"{row['name']}|{row['cas']}|{row['aliases']}".split("|"))
        assert {identify(spelling).name for spelling in spellings} == {row["name"]}


@pytest.mark.parametrize(
    "name",
    [
        "pfos", "Perfluorooctane sulfonic acid", "Perfluorooctane sulfonate", "Perfluorooctanesulfonate (PFOS)",
        "PERFLUORO-1-OCTANESULFONIC ACID", "Perfluorooctane sulphonate", "PFOS (Perfluorooctanesulfonic acid)",
        "Perfluorooctanesulfonic acid-PFOS", "Total PFOS", "1763231", "Perfluorooctanesulfonic acid(PFOS)",
        "PFOS (1763-23-1)", "Perfluorooctane sulfonate (PFOS) anion", "PFOS*",
    ],
)  # fmt: skip
def test_pfos_goes_by_many_names(name):
    assert identify(name).name == "PFOS"


@pytest.mark.parametrize(
    "name",
    [
        "13C8-PFOS", "M8PFOS", "PFOS-13C8", "Perfluoro[13C8]octanesulfonic acid (M8PFOS)", "Perfluorooctanesulfonamide",
        "PFOSA", "PFOS (linear)", "Branched PFOS", "Sum of PFOS and PFOA", "PFOA+PFOS", "PFOS (Surr)",
    ],
)  # fmt: skip
def test_what_only_looks_like_pfos_is_not_even_under_its_number(name):
    assert identify(name, "1763-23-1").name != "PFOS"


def test_labelled_standards_are_told_from_isotope_ratios():
    assert all(map(is_lab_standard, ["13C2 PFDA", "d5-NEtFOSAA", "18O2-PFHxS", "Toluene-d8", "M2-6:2 FTS", "MPFOA"]))
    assert not any(map(is_lab_standard, ["Carbon-13/Carbon-12 ratio", "2,4-D", "d13C", "Aroclor 1254", "Sulfur (S)"]))


def test_other_analytes_match_by_whole_name():
    assert same_analyte("dissolved OXYGEN", "Dissolved oxygen (DO)")
    assert not same_analyte("chromium", identify("Chromium (VI)").name)
    assert not same_analyte("Dissolved oxygen", "Dissolved oxygen saturation")
