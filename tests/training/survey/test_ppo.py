import numpy as np
import pytest

torch = pytest.importorskip("torch")

from wherenext.core.grid import Grid  # noqa: E402
from wherenext.strategies.survey.tcpm import adain  # noqa: E402
from wherenext.training.survey.ppo import advantages_of, clipped_loss  # noqa: E402
from wherenext.training.survey.rewards import global_reward, local_reward, ssim  # noqa: E402


def test_advantages_are_the_discounted_sums_of_surprises():
    rewards, values = torch.rand(2, 5, 1, generator=torch.manual_seed(0))
    surprises = (rewards + 0.93 * torch.cat([values[1:], torch.zeros(1, 1)]) - values).ravel().tolist()
    expected = [sum((0.93 * 0.9) ** (later - now) * surprises[later] for later in range(now, 5)) for now in range(5)]
    assert advantages_of(rewards, values, 0.93).ravel().tolist() == pytest.approx(expected, abs=1e-6)


def test_the_clip_stops_gains_but_not_losses():
    assert clipped_loss(torch.tensor([2.0]), torch.tensor([1.0]), 0.2) == pytest.approx(-1.2)
    assert clipped_loss(torch.tensor([2.0]), torch.tensor([-1.0]), 0.2) == pytest.approx(2)


def test_ssim_of_one_window_is_the_papers_formula():
    x, y = np.random.default_rng(0).random((2, 49))
    light = (2 * x.mean() * y.mean() + 1e-4) / (x.mean() ** 2 + y.mean() ** 2 + 1e-4)
    structure = (2 * np.cov(x, y, bias=True)[0, 1] + 9e-4) / (x.var() + y.var() + 9e-4)
    assert ssim(*(torch.tensor(2 * each - 1).view(1, 1, 7, 7) for each in (x, y))) == pytest.approx(light * structure)


def test_looking_where_the_reconstruction_is_wrong_is_rewarded():
    scene = torch.rand(1, 3, 16, 16, generator=torch.manual_seed(0))
    imagined, wrong, right = scene.clone(), torch.tensor([1]), torch.tensor([2])
    imagined[..., :8, 8:] = 0
    assert local_reward(scene, imagined, wrong, right, Grid(2, 2)) == 1
    assert local_reward(scene, imagined, right, wrong, Grid(2, 2)) == -1
    assert global_reward(scene, scene, imagined) == 1


def test_adain_takes_on_the_references_moments():
    target, reference = torch.randn(2, 1, 50, 4, generator=torch.manual_seed(0))
    matched = adain(target, 3 * reference + 5)
    assert torch.allclose(matched.mean(1), 3 * reference.mean(1) + 5, atol=1e-3)
    assert torch.allclose(matched.std(1), 3 * reference.std(1), atol=1e-3)
