"""Time reading a generated file of UCMR 5's shape and size, against `pandas.read_csv` on the same file.

    python benchmarks/lab_speed.py [--rows 2000000] [--repeats 3]

Each reading runs in a process of its own, so that its peak memory is its own. Needs Linux or macOS.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

TARGET = "us-pfas-2024"
ANALYTES = (  # noqa: SIM905
    "11Cl-PF3OUdS,4:2 FTS,6:2 FTS,8:2 FTS,9Cl-PF3ONS,ADONA,HFPO-DA,NEtFOSAA,NFDHA,NMeFOSAA,PFBA,PFBS,PFDA,PFDoA,PFEESA,"
    "PFHpA,PFHpS,PFHxA,PFHxS,PFMBA,PFMPA,PFNA,PFOA,PFOS,PFPeA,PFPeS,PFTA,PFTrDA,PFUnA,lithium"
).split(",")


def write_file(path: Path, rows: int) -> None:
    """About 10,000 water systems at full size, with 30 analytes in each of their samples."""
    random = np.random.default_rng(0)
    count = -(-rows // len(ANALYTES))
    system = np.sort(random.integers(0, max(1, count // 6), count))
    facility = system * 4 + random.integers(0, 4, count)
    day = pd.Timestamp("2023-01-01") + pd.to_timedelta(random.integers(0, 1000, count), "D")
    samples = pd.DataFrame(
        {
            "PWSID": [f"MI{number:07}" for number in system],
            "PWSName": [f"Township of Rivière {number} Water Supply" for number in system],
            "Size": random.choice(["L", "S"], count),
            "FacilityID": [f"{number:05}" for number in facility],
            "FacilityName": [f"Treatment Plant {number}" for number in facility],
            "FacilityWaterType": random.choice(["GW", "SW"], count),
            "SamplePointID": [f"EP{number % 4:03}" for number in facility],
            "SamplePointName": "Entry Point to Dist. System",
            "SamplePointType": "EP",
            "AssociatedFacilityID": "",
            "AssociatedSamplePointID": "",
            "CollectionDate": [f"{each.month}/{each.day}/{each.year}" for each in day],
            "SampleID": [f"810-{number:06}-1" for number in range(count)],
        }
    )
    table = samples.loc[np.arange(rows) // len(ANALYTES)]
    detected = random.random(rows) < 0.03
    table = table.assign(
        Contaminant=np.resize(ANALYTES, rows),
        MRL=np.resize(np.where(np.array(ANALYTES) == "lithium", "9", "0.004"), rows),
        Units="µg/L",
        MethodID="EPA 533",
        AnalyticalResultsSign=np.where(detected, "=", "<"),
        AnalyticalResultValue=np.where(detected, (0.004 + random.lognormal(-5.5, 1, rows)).round(4), np.nan),
        SampleEventCode="SE1",
        MonitoringRequirement="AM",
        Region=5,
        State="MI",
        UCMR1SampleType="",
    )
    table.to_csv(path, sep="\t", index=False, encoding="cp1252")


def measure(reader: str, path: Path) -> dict[str, float]:
    from wherenext.core.target import parse_target
    from wherenext.readers.results import read_results

    wall, cpu = time.perf_counter(), time.process_time()
    if reader == "pandas":
        rows = len(pd.read_csv(path, sep="\t", encoding="cp1252"))
    else:
        target = parse_target(TARGET)
        file = read_results(path, target)
        target.judge(file.measurements)
        rows = sum(file.account.counts().values())
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return {"rows": rows, "wall": time.perf_counter() - wall, "cpu": time.process_time() - cpu, "gb": peak / 1e9}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=2_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--file", type=Path, help="keep the generated file here, or use the one that is")
    parser.add_argument("--step", choices=["write", "pandas", "wherenext"], help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.step:
        step = options.step
        print(json.dumps(write_file(options.file, options.rows) if step == "write" else measure(step, options.file)))
        return
    with tempfile.TemporaryDirectory() as folder:
        path = options.file or Path(folder, "UCMR5_All.txt")

        def run(step: str) -> dict[str, float]:
            command = [sys.executable, __file__, "--step", step, "--file", str(path), "--rows", str(options.rows)]
            return dict(json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout) or {})

        if not path.exists():
            run("write")
        print(f"{path.stat().st_size / 1e6:.0f} MB; wherenext reads it, accounts for it and judges it by {TARGET}")
        runs = [{"reader": reader, **run(reader)} for _ in range(options.repeats) for reader in ("pandas", "wherenext")]
    medians = pd.DataFrame(runs).groupby("reader").median()
    print(medians.round(2).to_string())
    ratio = medians.loc["wherenext"] / medians.loc["pandas"]
    print(f"wherenext / pandas: {ratio['wall']:.2f} by the clock, {ratio['cpu']:.2f} in processor time")


if __name__ == "__main__":
    main()
