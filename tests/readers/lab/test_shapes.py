"""One set of results, as many laboratories would lay it out. All are invented, and all must read the same."""

# ruff: noqa: E501
import zipfile

import numpy as np
import openpyxl
import pytest

from wherenext.core.target import parse_target
from wherenext.readers.results import ReadOptions, read_results

TARGET = parse_target("PFOS > 4 ng/L")
OUTCOMES = {"W1": "find", "W2": "miss", "W3": "inconclusive", "W4": "miss"}
HIGHS = {"W1": 2.125, "W2": -0.5, "W3": 1.5, "W4": 0.0}

SHAPES = {
    "plain": "site_id,result\nW1,12.5\nW2,<2\nW3,<10\nW4,4",
    "units in cells": "site_id,PFOS\nW1,0.0125 µg/L\nW2,<2 ng/L\nW3,< 0.01 ppb\nW4,4 ppt",
    "wide with units in headings": "Well,PFOA (ug/L),PFOS (ug/L)\nW1,1,0.0125\nW2,1,0.002 U\nW3,1,ND (0.01)\nW4,1,.004 J",
    "wide with a units row": "Station,PFOA,PFOS\n,ng/L,µg/L\nW1,9,0.0125\nW2,9,<0.002\nW3,9,<0.01\nW4,9,0.004",
    "wide with a units column": "Site,PFOS,PFOA,Units\nW1,12.5,1,ng/L\nW2,<0.002,1,ug/L\nW3,<10,1,ng/L\nW4,4,1,ng/L",
    "wide with named flags": "site,pfos_ng_l,pfos_flag,pfoa_ng_l,pfoa_flag\nW1,12.5,,2,U\nW2,2,U,5,\nW3,10,U,5,\nW4,4,J,2,U",
    "wide with flags after": "Site,PFOA ng/L,Q,PFOS ng/L,Q\nW1,2,U,12.5,\nW2,5,,2,U\nW3,5,,10,U\nW4,2,U,4,",
    "wide with flags before": "Site,Flag,PFOS ng/L,Flag,PFOA ng/L\nW1,,12.5,<,2\nW2,<,2,,5\nW3,<,10,,5\nW4,,4,<,2",
    "wide with nameless flags": "Site,Date,PFOS ng/L,,PFOA ng/L,\nW1,2024-05-01,12.5,,2,U\nW2,2024-05-01,2,U,5,\n"
    "W3,2024-05-01,10,U,5,\nW4,2024-05-01,4,,2,U",
    "wide with limits": "Site,PFOS (ng/L),PFOS RL (ug/L)\nW1,12.5,0.002\nW2,ND,0.002\nW3,n.d.,0.01\nW4,4,0.002",
    "wide with a censoring column": "site,PFOS_ppt,PFOS_censored\nW1,12.5,FALSE\nW2,2,TRUE\nW3,10,TRUE\nW4,4,FALSE",
    "two rows of headings": ",,PFOA,,,PFOS,,\nSite ID,Date,Result (ng/L),Q,RL,Result (ng/L),Q,RL\nW1,5/21/24,1,,2,12.5,,2\n"
    "W2,5/21/24,9,,2,,U,2\nW3,5/21/24,9,,2,,U,10\nW4,5/21/24,9,,2,4,,2",
    "two rows of headings, names on top": "Site ID,Sample Date,PFOS (ng/L),,PFOA (ng/L),\n,,Result,Qual,Result,Qual\n"
    "W1,5/21/24,12.5,,2,U\nW2,5/21/24,2,U,9,\nW3,5/21/24,10,U,9,\nW4,5/21/24,4,,9,",
    "samples across": "Analyte,Units,MCL,W1,W2,W3,W4,Field Blank\nPFOA,ng/L,4,1,9,9,9,<2\n"
    "Perfluorooctane sulfonate,ng/L,4,12.5,<2,<10,4,50\n13C8-PFOS,%,,95,99,101,88,90",
    "samples across in groups": "Acme Labs,,,,,,,,,,\n,,Client Sample ID:,W1,,W2,,W3,,W4,\n"
    ",,Lab ID:,L-1,,L-2,,L-3,,L-4,\n,,Date Sampled:,5/21/2024,,5/21/2024,,5/22/2024,,5/22/2024,\n"
    "Compound,CAS No.,Units,Result,Q,Result,Q,Result,Q,Result,Q\nPFOA,335-67-1,ug/L,1,U,1,,1,,1,\n"
    "PFOS,1763-23-1,ug/L,0.0125,,0.002,U,0.01,U,0.004,J",
    "samples across with labels down the side": "Sample ID,W1,W2,W3,W4\nSample Date,2024-05-21,2024-05-21,2024-05-21,"
    "2024-05-21\nMatrix,Water,Water,Water,Water\nPFOA (ng/L),1,9,9,9\nPFOS (ng/L),12.5,2 U,10 U,4",
    "commercial long": "Lab Sample ID,Client Sample ID,Matrix,Collection Date,Analyte,CAS,Result,Flag,RL,MDL,Unit\n"
    "410-1,W1,Water,05/21/2024 10:15,Perfluorooctanesulfonic acid (PFOS),1763-23-1,12.5,B,2,2,ng/L\n"
    "410-1,W1,Water,05/21/2024 10:15,13C8 PFOS,STL01054,96,,,,%\n"
    "410-2,W2,Water,05/21/2024 11:00,Perfluorooctanesulfonic acid (PFOS),1763-23-1,ND,,2,2,ng/L\n"
    "410-2,W2,Water,05/21/2024 11:00,Perfluorooctanesulfonamide,754-91-6,88,,2,2,ng/L\n"
    "410-2 MS,W2 MS,Water,05/21/2024 11:00,Perfluorooctanesulfonic acid (PFOS),1763-23-1,41,,2,2,ng/L\n"
    "410-3,W3,Water,05/21/2024 12:00,Perfluorooctanesulfonic acid (PFOS),1763-23-1,ND,,10,10,ng/L\n"
    "410-4,W4,Water,05/21/2024 13:00,Perfluorooctanesulfonic acid (PFOS),1763-23-1,3.5,J,4,2,ng/L\n"
    "410-5,W4-DUP,Water,05/21/2024 13:00,Perfluorooctanesulfonic acid (PFOS),1763-23-1,4.0,,4,2,ng/L\n"
    "MB 410-77/1,,Water,,Perfluorooctanesulfonic acid (PFOS),1763-23-1,6,,2,2,ng/L\n"
    "410-6,Trip Blank,Water,05/21/2024 09:00,Perfluorooctanesulfonic acid (PFOS),1763-23-1,7,,2,2,ng/L",
    "EQuIS": "#sys_sample_code\tsys_loc_code\tsample_type_code\tchemical_name\tcas_rn\tresult_value\tresult_unit\t"
    "detect_flag\treportable_result\tresult_type_code\tlab_qualifiers\treporting_detection_limit\tdetection_limit_unit\n"
    "a\tW1\tN\tx\t1763231\t12.5\tng/l\tY\tYes\tTRG\t\t2\tng/l\nb\tW2\tN\tx\t1763231\t\tng/l\tN\tYes\tTRG\t\t0.002\tug/l\n"
    "b\tW2\tN\tx\t1763231\t70\tng/l\tY\tNo\tTRG\tE\t2\tng/l\nc\tW2\tEB\tx\t1763231\t9\tng/l\tY\tYes\tTRG\t\t2\tng/l\n"
    "d\tW3\tN\tx\t1763231\t\tng/l\tN\tYes\tTRG\tU\t10\tng/l\ne\tW4\tFD\tx\t1763231\t4\tng/l\tY\tYes\tTRG\tJ\t2\tng/l\n"
    "f\tW4\tN\tx\t1763231\t55\tng/l\tY\tYes\tTRG\tR\t2\tng/l\ng\tW4\tN\tx\t1763231\t99\tng/l\tY\tYes\tSC\t\t2\tng/l",
    "UCMR 5": "PWSID\tFacilityID\tSamplePointID\tCollectionDate\tSampleID\tContaminant\tMRL\tUnits\t"
    "AnalyticalResultsSign\tAnalyticalResultValue\nW1\t1\tEP\t1/2/2024\ta\tPFOS\t0.004\tµg/L\t=\t0.0125\n"
    "W1\t2\tEP\t1/2/2024\ta\tPFOS\t0.004\tµg/L\t<\t\nW2\t1\tEP\t1/2/2024\tb\tPFOS\t0.002\tµg/L\t<\t\n"
    "W3\t1\tEP\t1/2/2024\tc\tPFOS\t0.01\tµg/L\t<\t\nW4\t1\tEP\t1/2/2024\td\tPFOS\t0.004\tµg/L\t=\t0.004\n"
    "W4\t1\tEP\t1/2/2024\td\tlithium\t9\tµg/L\t=\t40",
    "Water Quality Portal": "ActivityIdentifier,ActivityTypeCode,ActivityMediaName,MonitoringLocationIdentifier,"
    "ResultDetectionConditionText,CharacteristicName,ResultMeasureValue,ResultMeasure/MeasureUnitCode,"
    "MeasureQualifierCode,ResultStatusIdentifier,DetectionQuantitationLimitMeasure/MeasureValue,"
    "DetectionQuantitationLimitMeasure/MeasureUnitCode\na,Sample-Routine,Water,W1,,Perfluorooctanesulfonate,12.5,ng/l,,Final,,\n"
    "b,Sample-Routine,Water,W2,Not Detected,Perfluorooctanesulfonate,,,,Final,0.002,ug/l\n"
    "c,Sample-Routine,Tissue,W2,,Perfluorooctanesulfonate,80,ppb,,Final,,\n"
    "d,Quality Control Sample-Field Blank,Water,W2,,Perfluorooctanesulfonate,8,ng/l,,Final,,\n"
    "e,Sample-Routine,Water,W3,,Perfluorooctanesulfonate,10,ng/l,K,Final,,\n"
    "f,Sample-Routine,Water,W3,,Perfluorooctanesulfonate,60,ng/l,,Rejected,,\n"
    "g,Quality Control Sample-Field Replicate,Water,W4,,Perfluorooctanesulfonate,4,ng/l,,Final,,",
    "German, by content": "Prüfbericht 17/2024\n\nMessstelle;Datum;Stoff;Vorz.;Messwert;Einheit\nW1;21.05.2024;PFOS;;0,0125;µg/l\n"
    "W2;21.05.2024;PFOS;<;0,002;µg/l\nW3;21.05.2024;PFOS;<;0,01;µg/l\nW4;21.05.2024;PFOS;;0,004;µg/l\nW4;21.05.2024;PFOA;;1,5;µg/l",
    "British": "sample.samplingPoint.notation,sample.sampleDateTime,determinand.label,resultQualifier.notation,result,"
    "determinand.unit.label\nW1,2024-05-21T10:00:00,PFOS,,0.0125,ug/l\nW2,2024-05-21T10:00:00,PFOS,<,0.002,ug/l\n"
    "W3,2024-05-21T10:00:00,PFOS,<,0.01,ug/l\nW4,2024-05-21T10:00:00,PFOS,,0.004,ug/l",
    "Californian": "GLOBAL_ID,FIELD_PT_NAME,LOGDATE,MATRIX,QCCODE,PARLABEL,PARVAL,PARVQ,LABDL,REPDL,UNITS\n"
    "T1,W1,2024-05-21,W,CS,PFOS,12.5,=,2,2,NG/L\nT1,W2,2024-05-21,W,CS,PFOS,0,ND,2,2,NG/L\n"
    "T1,W3,2024-05-21,W,CS,PFOS,0,ND,10,10,NG/L\nT1,W4,2024-05-21,W,CS,PFOS,4,=,2,2,NG/L\n"
    "T1,W4,2024-05-21,W,MS1,PFOS,44,=,2,2,NG/L",
    "a state's database": "StationCode,SampleTypeCode,MatrixName,AnalyteName,UnitName,Result,ResQualCode,MDL,RL\n"
    "W1,Grab,samplewater,PFOS,ng/L,12.5,=,2,2\nW2,Grab,samplewater,PFOS,ng/L,-88,ND,2,2\n"
    "W2,FieldBlank,blankwater,PFOS,ng/L,19,=,2,2\nW3,Grab,samplewater,PFOS,ng/L,-10,ND,10,10\n"
    "W4,Grab,samplewater,PFOS,ng/L,4,DNQ,2,5",
    "unusual names for the flag": "Location,Parameter,Result,Units,Result Detected?,Method Reporting Limit\n"
    "W1,PFOS,12.5,ng/L,Yes,2\nW2,PFOS,2,ng/L,No,2\nW3,PFOS,10,ng/L,No,10\nW4,PFOS,4,ng/L,Yes,2",
    "the sign in a second column of results": "Location,Parameter,Result,Result Text,Units\nW1,PFOS,12.5,12.5,ng/L\n"
    "W2,PFOS,2,<2.0,ng/L\nW3,PFOS,10,<10,ng/L\nW4,PFOS,4,4.0,ng/L",
    "the site named once for each sample": "Site,Analyte,Result,Units\nW1,PFOA,1,ng/L\n,PFOS,12.5,ng/L\nW2,PFOA,9,ng/L\n"
    ",PFOS,<2,ng/L\nW3,PFOA,9,ng/L\n,PFOS,<10,ng/L\nW4,PFOA,9,ng/L\n,PFOS,4,ng/L",
    "the unit in the title": "PFAS in private wells (all results in ng/L)\n\nWell ID,PFOS,PFOA\nW1,12.5,1\nW2,<2,9\nW3,<10,9\nW4,4,9",
}  # fmt: skip


def known(ids):
    return np.isin(ids, [*OUTCOMES, "W5"])


def assert_read_rightly(path, known=known, **options):
    file = read_results(path, TARGET, known, ReadOptions(**options))
    judged = TARGET.judge(file.measurements).set_index("site_id")
    assert judged["outcome"].to_dict() == OUTCOMES
    assert judged["high"].to_dict() == pytest.approx(HIGHS)
    assert judged["low"].to_dict() == pytest.approx(HIGHS | {"W2": -1, "W3": -1})
    assert sum(file.account.counts().values()) == len(file.account.row_numbers)


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_gives_the_same_results(tmp_path, shape):
    (tmp_path / "lab.csv").write_text(SHAPES[shape], "utf-8")
    assert_read_rightly(tmp_path / "lab.csv")


@pytest.mark.parametrize("shape", [shape for shape in SHAPES if shape not in ("German, by content",)])
def test_every_shape_is_read_with_no_campaign_to_say_which_ids_are_sites(tmp_path, shape):
    (tmp_path / "lab.csv").write_text(SHAPES[shape], "utf-8")
    assert_read_rightly(tmp_path / "lab.csv", known=None)


@pytest.mark.parametrize("shape", SHAPES)
def test_letter_case_and_encoding_make_no_difference(tmp_path, shape):
    (tmp_path / "upper.csv").write_text(SHAPES[shape].upper().replace("Μ", "µ"), "cp1252")
    (tmp_path / "lower.csv").write_text(SHAPES[shape].lower().replace("\n", "\n\n"), "utf-16")
    assert_read_rightly(tmp_path / "upper.csv")
    assert_read_rightly(tmp_path / "lower.csv")


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, text in sheets.items():
        sheet = book.create_sheet(title)
        for line in text.splitlines():
            cells = line.split("\t" if "\t" in text else ";" if ";" in text else ",")
            sheet.append([float(cell) if cell.replace(".", "", 1).isdigit() else cell or None for cell in cells])
    book.save(path)
    return path


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_is_found_among_the_sheets_of_a_workbook(tmp_path, shape):
    limits = "Analyte,MDL,RL,Units\nPFOS,0.5,2,ng/L\nPFOA,0.5,2,ng/L"
    notes = "Field,Meaning\nPFOS,A chemical\nU,Not detected"
    assert_read_rightly(workbook(tmp_path / "lab.xlsx", Notes=notes, Limits=limits, Data=SHAPES[shape]))


SAMPLES = "Sample ID,Site ID,Sample Type,Latitude,Longitude\n" + "\n".join(
    f"B{n},W{min(n, 4)},{'Field blank' if n == 5 else 'Routine'},44.{min(n, 4)},-85.1" for n in range(1, 6)
)
BY_BOTTLE = "Sample ID,Analyte,Result,Units\nB1,PFOS,12.5,ng/L\nB2,PFOS,<2,ng/L\nB3,PFOS,<10,ng/L\nB4,PFOS,4,ng/L\nB5,PFOS,30,ng/L"


def test_sites_types_and_positions_are_taken_from_a_sheet_of_samples(tmp_path):
    path = workbook(tmp_path / "lab.xlsx", Samples=SAMPLES, Results=BY_BOTTLE)
    assert_read_rightly(path)
    assert read_results(path, TARGET).places["lat"].tolist() == [44.1, 44.2, 44.3, 44.4]


def test_an_archive_is_read_as_a_workbook_is(tmp_path):
    with zipfile.ZipFile(tmp_path / "lab.zip", "w") as archive:
        archive.writestr("edd/samples.txt", SAMPLES)
        archive.writestr("edd/results.txt", BY_BOTTLE)
        archive.writestr("__MACOSX/._results.txt", "\0\0")
    assert_read_rightly(tmp_path / "lab.zip")
