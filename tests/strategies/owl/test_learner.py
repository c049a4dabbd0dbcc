import numpy as np
import pytest
import torch
from scipy.optimize import minimize_scalar
from torch.func import functional_call

from tests.strategies.owl.worlds import SMALL_PATCHES, Pictures, planted, task_of
from wherenext.strategies.owl import learner
from wherenext.strategies.owl.networks import Prediction, loss, undo_focal
from wherenext.strategies.owl.settings import Settings
from wherenext.strategies.owl.tensors import generator
from wherenext.strategies.owl.variants import Owl


def test_the_meta_gradient_of_the_real_network_matches_finite_differences():
    concepts, truth = planted(20)
    owl = Owl(task_of(concepts, truth, Pictures(truth), **SMALL_PATCHES))
    owl.learn(truth[:4])
    policy, rng, rate = owl.learner.policy.double(), generator(0), 0.05
    weights = dict(policy.named_parameters())

    def loss_on(rows):
        regions = {name: part.double() for name, part in owl.regions.encode(truth.sites[rows]).items()}
        noise = torch.randn(3, 1, sum(policy.counts.values()), generator=rng).double()
        labels = torch.rand(3, 16, 2, generator=rng).double() / 16
        return lambda weights: loss(functional_call(policy, weights, (regions, noise)), labels, owl.settings)

    inner, outer = loss_on(slice(0, 3)), loss_on(slice(3, 6))
    direction = [torch.randn(weight.shape, generator=rng).double() for weight in weights.values()]

    def adapted(step):
        moved = {name: weight + step * way for (name, weight), way in zip(weights.items(), direction, strict=True)}
        slopes = torch.autograd.grad(inner(moved), list(moved.values()))
        return {name: weight - rate * slope for (name, weight), slope in zip(moved.items(), slopes, strict=True)}

    def along(gradients):
        return sum((gradient * way).sum() for gradient, way in zip(gradients, direction, strict=True)).item()

    expected = (outer(adapted(1e-9)) - outer(adapted(-1e-9))).item() / 2e-9
    assert along(learner.meta_gradient(weights, inner, outer, rate)) == pytest.approx(expected, rel=1e-4)
    after = adapted(0)
    assert along(torch.autograd.grad(outer(after), list(after.values()))) != pytest.approx(expected, rel=1e-2)


def test_the_loss_is_focal_over_both_heads_plus_the_weighted_divergence():
    settings = Settings(focal_alpha=0.25, kl_weight=0.5)
    chances, mean, sigma = torch.tensor([0.8, 0.3]), torch.tensor([[1.0, -2.0]]), torch.tensor([[0.5, 2.0]])
    prediction = Prediction(chances.logit().view(1, 1, 1, 2), mean, sigma.log())
    normal = torch.distributions.Normal
    divergence = 0.5 * torch.distributions.kl_divergence(normal(mean, sigma), normal(0, 1)).sum()
    find, miss = -0.25 * (1 - chances) ** 2 * chances.log(), -0.75 * chances**2 * (1 - chances).log()
    torch.testing.assert_close(loss(prediction, torch.tensor([[[1.0, 0]]]), settings), find.sum() + divergence)
    torch.testing.assert_close(loss(prediction, torch.tensor([[[0, 1.0]]]), settings), miss.sum() + divergence)


@pytest.mark.parametrize("share", [0.05, 0.5, 0.9])
def test_undoing_the_focal_loss_recovers_the_share_of_finds(share):
    settings, label = Settings(focal_alpha=0.3), torch.tensor([[[share, 1 - share]]]).double()
    best = minimize_scalar(
        lambda z: loss(Prediction(torch.tensor(z).view(1, 1, 1, 1), torch.ones(1), None), label, settings).item(),
        bounds=(-5, 5),
    ).x
    assert undo_focal(torch.tensor(best), settings).sigmoid().item() == pytest.approx(share, abs=1e-4)


def test_the_rate_warms_up_and_then_decays():
    shares = [learner.rate_share(step, step / 20) for step in range(25)]
    top = int(np.argmax(shares))
    assert top == 2 and (np.diff(shares[: top + 1]) > 0).all() and (np.diff(shares[top:21]) < 0).all()
    assert shares[20] == shares[24] > 0


def test_the_learner_never_trains_on_a_sample_that_has_left_its_buffers(monkeypatch):
    concepts, truth = planted(30)
    owl = Owl(task_of(concepts, truth, core=3, reservoir=4, updates=1))
    trained, encoded = set(), owl._encoded
    monkeypatch.setattr(owl, "_encoded", lambda rows: encoded(rows) | {"rows": torch.tensor(rows)})
    owl.learner.policy.register_forward_hook(
        lambda _, inputs, made: trained.update(inputs[0]["rows"].tolist() if made.logits.requires_grad else [])
    )
    for count in range(1, 21):
        trained.clear()
        owl.learn(truth[:count])
        assert count - 1 in trained and min(trained) >= count - 7
        assert sorted(owl.learner.labels) == list(range(max(0, count - 7), count))
    assert len(owl.learner.departed) == 13
