import numpy as np

from wherenext.core.grid import Grid
from wherenext.strategies.survey.kriging import Field


def test_the_chances_agree_with_rejection_sampling():
    field, rng = Field(Grid(3, 3)), np.random.default_rng(0)
    cells, finds = np.array([4, 0, 5]), np.array([True, False, True])
    priors = zip(field.mean, field.covariance(np.arange(9)), strict=True)
    worlds = (
        np.vstack([rng.multivariate_normal(mean, covariance + np.eye(9), 40_000) for mean, covariance in priors]) > 0
    )
    exact = worlds[(worlds[:, cells] == finds).all(axis=1)].mean(axis=0)
    field.observe(cells, finds)
    assert np.abs(np.delete(field.chances().ravel() - exact, cells)).max() < 0.03
