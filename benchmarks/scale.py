"""Time and peak memory of each command, on generated tables of up to a million sites and a 10,000 x 10,000 area.

    python benchmarks/scale.py [tables] [area] [--width 10000] [--scheduler none] [--folder DIR]

Each command runs in a process of its own, as a user would run it. Needs Linux.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from multiprocessing import Process
from pathlib import Path

import numpy as np
import pandas as pd
import rasterio
from affine import Affine
from pyproj import Transformer
from rasterio.windows import Window

CRS, WEST, NORTH, CELL_M = "EPSG:32615", 350_000, 4_600_000, 30
RESULTS = 50


def run(label: str, *arguments: object) -> float:
    command = [sys.executable, "-c", "from wherenext.cli.main import main; main()", *map(str, arguments)]
    started = time.perf_counter()
    with tempfile.TemporaryFile("w+") as said:
        process = subprocess.Popen(command, stdout=said, stderr=said)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            said.seek(0)
            sys.exit(said.read())
    wall, cpu = time.perf_counter() - started, usage.ru_utime + usage.ru_stime
    print(f"{label:34}{wall:8.1f} s wall{cpu:8.1f} s CPU{usage.ru_maxrss / 2**20:7.2f} GB", flush=True)
    return cpu


def waves(east_m, south_m, phase):
    return np.sin(east_m / 9000 + phase) * np.cos(south_m / 7000 - phase) + np.sin((east_m + south_m) / 800 + phase) / 3


def places(rng, count: int, span_m: float) -> tuple[pd.DataFrame, np.ndarray]:
    east, south = rng.uniform(0, span_m, (2, count))
    lon, lat = Transformer.from_crs(CRS, 4326, always_xy=True).transform(WEST + east, NORTH - south)
    return pd.DataFrame({"lon": lon.round(6), "lat": lat.round(6)}), np.array([east, south])


def simulated_sites(count: int, concepts: int = 12) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    sites, at = places(rng, count, 300_000)
    sites.insert(0, "site_id", [f"S{number:07}" for number in range(count)])
    for phase in range(concepts):
        sites[f"concept_{phase}"] = (waves(*at, phase) + rng.normal(0, 0.3, count)).round(4)
    return sites


def write_table(folder: Path, count: int) -> None:
    """Sites, and results for 50 of them."""
    sites = simulated_sites(count)
    sites.to_csv(folder / f"{count}.csv", index=False)
    known = sites[:RESULTS]
    known[["site_id"]].assign(result=np.exp(2 * known["concept_0"])).to_csv(
        folder / f"{count}-history.csv", index=False
    )


def write_area(folder: Path, width: int) -> None:
    """Heights, a second band of values, land cover, 500 sources and 50 results."""
    rng = np.random.default_rng(0)
    makers = {
        "dem": lambda *at: (300 + 100 * waves(*at, 0)).astype(np.float32),
        "wetness": lambda *at: (waves(*at, 1) + rng.normal(0, 0.1, at[0].shape)).astype(np.float32),
        "nlcd": lambda *at: np.uint8([11, 90, 82, 81, 42, 21])[np.digitize(waves(*at, 2), [-0.9, -0.7, 0, 0.3, 0.8])],
    }
    transform = Affine(CELL_M, 0, WEST, 0, -CELL_M, NORTH)
    for name, make in makers.items():
        kind = "uint8" if name == "nlcd" else "float32"
        with rasterio.open(folder / f"{name}.tif", "w", "GTiff", width, width, 1, CRS, transform, kind) as file:
            for top in range(0, width, 250):
                south, east = np.mgrid[top : min(top + 250, width), :width] * float(CELL_M)
                file.write(make(east, south), 1, window=Window(0, top, width, len(east)))
    places(rng, 500, width * CELL_M)[0].to_csv(folder / "plants.csv", index=False)
    history, at = places(rng, RESULTS, width * CELL_M)
    history.assign(result=np.exp(2 * waves(*at, 1))).to_csv(folder / "history.csv", index=False)


def apart(function, *arguments) -> None:
    """Generate files in another process, because a child's peak memory starts from its parent's."""
    process = Process(target=function, args=arguments)
    process.start()
    process.join()


def campaign(label: str, file: Path, scheduler: list[str], *source: object) -> float:
    file.unlink(missing_ok=True)
    run(f"{label}: init", "init", file, "--target", "result > 3", "--budget", 100, *source, *scheduler)
    return run(f"{label}: next -n 10", "next", file, "-n", 10, *scheduler)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", default=["tables", "area"], help="tables, area, or map (after area)")
    parser.add_argument("--width", type=int, default=10_000)
    parser.add_argument("--scheduler")
    parser.add_argument("--folder", type=Path, help="keep the generated files here, and reuse them")
    options = parser.parse_args()
    scheduler = ["--scheduler", options.scheduler] if options.scheduler else []
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.folder or Path(scratch)
        folder.mkdir(exist_ok=True)
        if "tables" in options.parts:
            seconds = []
            for count in (100_000, 1_000_000):
                sites, history = folder / f"{count}.csv", folder / f"{count}-history.csv"
                if not history.exists():
                    apart(write_table, folder, count)
                file = folder / f"{count}.wn"
                seconds.append(campaign(f"{count:,} sites", file, scheduler, "--sites", sites, "--history", history))
            print(f"A round of 1,000,000 sites takes {seconds[1] / seconds[0]:.1f} times the CPU time of 100,000.")
        label, folder = f"{options.width:,} x {options.width:,} area", folder / str(options.width)
        if "area" in options.parts:
            if not (folder / "history.csv").exists():
                folder.mkdir(exist_ok=True)
                apart(write_area, folder, options.width)
            names = ("values:dem.tif", "values:wetness.tif", "classes:nlcd.tif", "sources:plants.csv")
            layers = [f"--layer={name.replace(':', f':{folder}/')}" for name in names]
            source = ["--area", folder / "dem.tif", "--history", folder / "history.csv", *layers]
            campaign(label, folder / "area.wn", scheduler, *source)
        if "map" in options.parts:
            run(f"{label}: map", "map", folder / "area.wn", *scheduler)


if __name__ == "__main__":
    main()
