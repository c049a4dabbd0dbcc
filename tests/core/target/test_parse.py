import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wherenext.core.errors import WherenextError
from wherenext.core.target import parse_target
from wherenext.core.target.presets import VARIABLE, presets


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("result>10", ["result"]),
        ("RESULT ≥ 1e-3", ["result"]),
        ("perfluorooctane sulfonate > 12ng/L", ["PFOS"]),
        ("1763-23-1 > 4 ppt OR 335671 > 4 ppt", ["PFOS", "PFOA"]),
        ("6:2 FTS > 4", ["6:2 FTS"]),
        ("1,4-Dioxane > 0.35 µg/L", ["1,4-Dioxane"]),
        ("Di(2-ethylhexyl) phthalate > 6 ug/L", ["Di(2-ethylhexyl) phthalate"]),
        ('"Ammonia and ammonium" > 1 mg/L as N', ["Ammonia and ammonium"]),
        ("small-vehicle or harbor", ["small-vehicle", "harbor"]),
        ("PFHxS/10 + 0.1*PFNA + HFPO-DA / 10 + PFBS/2000 > 1", ["PFHxS", "PFNA", "HFPO-DA", "PFBS"]),
        ("cover in (wetland, 'open water') and not (6.5 <= pH <= 8.5)", ["cover", "pH"]),
        ("E. coli > 235 MPN/100mL", ["E. coli"]),
    ],
)
def test_a_target_knows_what_it_reads_and_its_text_reads_the_same(text, names):
    target = parse_target(text)
    assert list(target.names) == names
    assert parse_target(target.text) == target


@pytest.mark.parametrize(
    "text",
    [
        "", "> 4", "PFOS >", "PFOS >> 4", "PFOS 4", "PFOS above 4", "PFOS > four", "PFOS > 4,5", "PFOS > 1e999",
        "4 > 3",
        "(PFOS > 4", "PFOS > 4)", "PFOS > 4 or", "PFOS > 4 PFOA > 4", "PFOS/0 > 1", "PFOS > PFOA", "PFOS = 4 ng/L",
        "PFOS > nan", "PFOS / 4 ng/L + PFOA / 4 > 1", "cover in ()", '"ship', "__import__('os').system('x')",
        "open('x') > 1", "PFOS ** 2 > 1", "PFOS * PFOA > 1", "(" * 40 + "ship" + ")" * 40, "a or " * 5000 + "a", "12",
        "us-pfas-2025", "PFOS > 4 ng/L PFOA",
    ],
    ids=lambda text: text[:30],
)  # fmt: skip
def test_what_is_not_a_target_is_refused(text):
    with pytest.raises(WherenextError, match=r"target|preset"):
        parse_target(text)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from([*"()<>=+-*/,'\" ", "a", "PFOS", " or ", " and ", "not ", " in ", "4", "ng/L", "count"]))
)
def test_any_text_is_a_target_or_gets_a_message(pieces):
    try:
        target = parse_target("".join(pieces))
    except WherenextError:
        return
    assert parse_target(target.text).rule == target.rule


@pytest.mark.parametrize("preset", presets().values(), ids=presets())
def test_every_preset_is_dated_cited_and_written_out(preset):
    assert preset.date and preset.source
    target = parse_target(preset.name)
    assert not any(name in target.text for name in presets())
    assert all(quantity.unit or quantity.use == "presence" for quantity in target.quantities)


def test_a_users_presets_add_to_the_built_in_ones_and_replace_them(tmp_path, monkeypatch):
    stored = parse_target("us-arsenic")
    (tmp_path / "own.toml").write_text('[us-arsenic]\ntarget = "As > 5 ppb"\n[loop]\ntarget = "loop or ship"')
    monkeypatch.setenv(VARIABLE, str(tmp_path / "own.toml"))
    assert parse_target("us-arsenic").text == "As > 5 ppb"
    assert parse_target(stored.text) == stored
    with pytest.raises(WherenextError, match="nested"):
        parse_target("loop")


def test_a_target_names_its_columns_under_any_alias_and_no_others():
    target = parse_target("PFOS > 4 ng/L")
    named = ["pfos", "PFOS (ng/L)", "pfos_ng_l", "PFOS-RMK", "log_PFOS", "PFOS_exceeds", "Perfluorooctane sulfonate"]
    assert all(map(target.names_column, named))
    assert not any(map(target.names_column, ["PFOSA", "13C8-PFOS", "dist_pfos_source_km", "depth"]))
