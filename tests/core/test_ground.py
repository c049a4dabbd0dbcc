import numpy as np
import pytest
from pyproj import Geod

from wherenext.core.ground import distance_m, to_xyz


@pytest.mark.parametrize("metres", [3, 800, 50_000, 5_000_000])
def test_distances_are_geodesic_anywhere_on_the_earth(metres):
    rng = np.random.default_rng(0)
    lon, lat = np.append(rng.uniform(-180, 180, 200), 180), np.append(rng.uniform(-89, 89, 200), 0)
    far_lon, far_lat, _ = Geod(ellps="WGS84").fwd(lon, lat, rng.uniform(0, 360, 201), np.full(201, metres))
    np.testing.assert_allclose(distance_m(to_xyz(lon, lat), to_xyz(far_lon, far_lat)), metres, rtol=1e-3)
