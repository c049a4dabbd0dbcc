import numpy as np
import pandas as pd
import pytest
import shapely
from pyproj import Geod

from tests.geodata import NORTH, WEST, concepts_at, lon_lat, write_shapes
from wherenext.concepts.stack import LayerStack
from wherenext.core.errors import WherenextError


def geodesic_m(lon, lat, sources):
    pairs = np.broadcast_arrays(lon[:, None], lat[:, None], sources.lon.to_numpy(), sources.lat.to_numpy())
    return Geod(ellps="WGS84").inv(*pairs)[2]


def test_distance_and_density_are_geodesic_even_across_the_antimeridian(tmp_path):
    rng = np.random.default_rng(0)
    sources = pd.DataFrame({"lon": (rng.uniform(170, 290, 80) + 180) % 360 - 180, "lat": rng.uniform(18, 71, 80)})
    sources.to_csv(tmp_path / "plants.csv", index=False)
    lon, lat = (rng.uniform(170, 290, 200) + 180) % 360 - 180, rng.uniform(18, 71, 200)
    found = concepts_at(f"sources:{tmp_path}/plants.csv,radius=300km,crs=EPSG:4326", lon, lat)
    truth = geodesic_m(lon, lat, sources)
    np.testing.assert_allclose(found["plants_distance_m"], truth.min(axis=1), rtol=1e-4)
    np.testing.assert_array_equal(found["plants_density_300km"], (truth <= 300_000).sum(axis=1))


def test_a_crowd_of_sites_among_few_sources_gets_the_same_exact_values(tmp_path):
    rng = np.random.default_rng(2)
    sources = pd.DataFrame({"lon": rng.uniform(-84, -82, 60), "lat": rng.uniform(41, 43, 60)})
    sources.to_csv(tmp_path / "plants.csv", index=False)
    lon, lat = rng.uniform(-83.2, -82.8, 4000), rng.uniform(41.9, 42.1, 4000)
    found, truth = concepts_at(f"sources:{tmp_path}/plants.csv,radius=20km", lon, lat), geodesic_m(lon, lat, sources)
    np.testing.assert_allclose(found["plants_distance_m"], truth.min(axis=1), rtol=1e-6)
    np.testing.assert_array_equal(found["plants_density_20km"], (truth <= 20_000).sum(axis=1))


def test_distances_to_real_sources_are_geodesic_all_over_the_united_states(real_data):
    sources, lakes = (pd.read_csv(real_data / name) for name in ("us_pfas_sources.csv", "sites/pfos_us_lakes.csv"))
    lon, lat = np.append(lakes.lon[::4], [-150, 173, -157.9, -66]), np.append(lakes.lat[::4], [68, 52.9, 21.4, 18.2])
    found = concepts_at(f"sources:{real_data}/us_pfas_sources.csv,by=type,name=s", lon, lat)
    for kind in ("airport", "electronics", "refinery"):
        truth = geodesic_m(lon, lat, sources[sources.type == kind]).min(axis=1)
        np.testing.assert_allclose(found[f"s_{kind}_distance_m"], truth, rtol=1e-3)


def test_distance_is_to_the_edges_of_lines_and_polygons_and_zero_inside(tmp_path):
    rng = np.random.default_rng(1)
    origin = np.array([WEST, NORTH - 5000])
    lines = [shapely.LineString(origin + rng.uniform(0, 5000, (3, 2))) for _ in range(6)]
    ring = shapely.Point(origin + 2500).buffer(900).difference(shapely.Point(origin + 2500).buffer(300))
    shapes = [*lines, ring, shapely.Point(origin)]
    east, south = rng.uniform(-3000, 8000, (2, 3000))
    found = concepts_at(f"sources:{write_shapes(tmp_path / 'a.gpkg', shapes)}", *lon_lat(east, south))["a_distance_m"]
    truth = shapely.distance(shapely.GeometryCollection(shapes), shapely.points(WEST + east, NORTH - south)) / 0.9996
    assert (truth == 0).sum() > 20
    np.testing.assert_allclose(found, truth, rtol=2e-3, atol=0.01)


def test_the_density_of_lines_is_their_length_in_km(tmp_path):
    road = write_shapes(tmp_path / "road.gpkg", [shapely.LineString([(WEST - 2e4, NORTH), (WEST + 2e4, NORTH)])])
    found = concepts_at(f"sources:{road}", *lon_lat(0, [0, 3000, 6000]))
    np.testing.assert_allclose(found["road_density_5km"], [10, 8, 0], atol=0.21)


def test_types_are_split_whatever_their_case_and_nearer_is_worse_unless_said(tmp_path):
    (tmp_path / "s.csv").write_text("Type,lon,lat\nLandfill,-83,42\nlandfill ,-84,42\n,-85,42\n")
    usual, reversed_ = (
        LayerStack([f"sources:{tmp_path}/s.csv,by=type{more}"]).concepts for more in ("", ",nearer=better")
    )
    assert [(concept.name, concept.expectation, concept.source_distance_unit_m) for concept in usual] == [
        ("s_landfill_distance_m", -1, 1),
        ("s_landfill_density_5km", 1, None),
        ("s_other_distance_m", -1, 1),
        ("s_other_density_5km", 1, None),
    ]
    assert (reversed_[0].expectation, reversed_[0].source_distance_unit_m) == (1, None)


def test_sources_with_longitude_and_latitude_swapped_are_refused(tmp_path):
    (tmp_path / "s.csv").write_text("lon,lat\n48,11\n")
    stack = LayerStack([f"sources:{tmp_path}/s.csv"])
    with pytest.raises(WherenextError, match=r"misses the sites.*swapped"):
        stack.check_coverage(stack.values(np.array([11.1]), np.array([48.0])))
