"""Distances on the ground.

Places become points in space, in metres from the Earth's centre. Straight lines between such points rank neighbours
rightly at any scale, and know nothing of the antimeridian or the poles.
"""

import numpy as np

from wherenext.core.arrays import Floats

_EQUATOR_M = 6_378_137.0  # WGS 84
_ECCENTRICITY_SQUARED = 6.69437999014e-3
_MEAN_RADIUS_M = 6_371_008.8


def to_xyz(lon: Floats, lat: Floats) -> Floats:
    """Earth-centred coordinates in metres, one row for each WGS 84 longitude and latitude."""
    east, north = np.radians(np.asarray(lon, float)), np.radians(np.asarray(lat, float))
    sin_north = np.sin(north)
    radius = _EQUATOR_M / np.sqrt(1 - _ECCENTRICITY_SQUARED * sin_north**2)
    from_axis = radius * np.cos(north)
    height = radius * (1 - _ECCENTRICITY_SQUARED) * sin_north
    return np.stack([from_axis * np.cos(east), from_axis * np.sin(east), height], axis=-1)


def over_ground_m(chord_m: Floats) -> Floats:
    """The distance along the ground between points a straight `chord_m` apart. Within 0.1% up to 10,000 km."""
    return np.asarray(2 * _MEAN_RADIUS_M * np.arcsin(np.minimum(chord_m / (2 * _MEAN_RADIUS_M), 1)))


def distance_m(xyz: Floats, other: Floats) -> Floats:
    """Ground distances between points from `to_xyz`, row by row or broadcast."""
    return over_ground_m(np.linalg.norm(xyz - other, axis=-1))


def in_words(metres: float) -> str:
    """A distance as a person would say it.

    >>> in_words(42.4), in_words(1260), in_words(250_300)
    ('42 m', '1.3 km', '250 km')
    """
    if metres < 999.5:
        return f"{metres:.0f} m"
    return f"{metres / 1000:,.{1 if metres < 9950 else 0}f} km"


def crosses_antimeridian(lon: Floats) -> bool:
    """Whether these longitudes lie closer together when counted from 0 to 360."""
    return bool(np.nanmax(lon) - np.nanmin(lon) > np.nanmax(lon % 360) - np.nanmin(lon % 360) + 1)
