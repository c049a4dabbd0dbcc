import numpy as np
import pytest
import torch

from wherenext.core.sites import Concept
from wherenext.strategies.owl.channels import fit_channels, scale
from wherenext.strategies.owl.encoder import ConceptEncoder, gram_schmidt
from wherenext.strategies.owl.tensors import generator, repeatable
from wherenext.strategies.owl.vit import sincos_3d


def test_gram_schmidt_matches_the_textbook_loop_and_is_orthogonal():
    concepts = np.random.default_rng(0).normal(size=(3, 7, 4, 5))
    ours = gram_schmidt(torch.tensor(concepts)).flatten(2).numpy()
    for region, vectors in zip(ours, concepts.reshape(3, 7, 20), strict=True):
        done = []
        for vector in vectors:
            done.append(vector - sum((vector @ earlier) / (earlier @ earlier) * earlier for earlier in done))
        np.testing.assert_allclose(region, done, atol=1e-8)
        products = region @ region.T
        np.testing.assert_allclose(products - np.diag(np.diag(products)), 0, atol=1e-8)


def test_gram_schmidt_gives_zero_for_blank_and_repeated_concepts_and_spares_the_rest():
    first, last = torch.randn(2, 9, generator=generator(0))
    made = gram_schmidt(torch.stack([first, torch.zeros(9), 3 * first, last])[None])[0]
    torch.testing.assert_close(made[1:3], torch.zeros(2, 9), atol=1e-5, rtol=0)
    torch.testing.assert_close(made[3], last - last @ first / (first @ first) * first, atol=1e-4, rtol=0)


def test_each_of_190_columns_keeps_part_of_itself_after_gram_schmidt():
    raw = ConceptEncoder(190)(torch.randn(2, 190, 1, 1, 1, generator=generator(0))).detach()
    assert (gram_schmidt(raw).flatten(2).norm(dim=2) > 0.4 * raw.flatten(2).norm(dim=2)).all()


def test_pretraining_learns_to_restore_a_hidden_column_from_its_twin():
    column = torch.randn(400, 1, 1, 1, 1, generator=generator(0))
    pictures = torch.cat([column, -column, column], dim=1)
    encoder = ConceptEncoder(3)
    with repeatable():
        encoder.pretrain(pictures, 60)
    # Guessing the mean for the hidden fifth would leave a loss of 0.2.
    assert encoder.restoration_loss(pictures, generator(5)) < 0.08
    assert not any(weight.requires_grad for weight in encoder.parameters())


def test_a_masked_concept_encodes_as_zero_and_the_others_stay_finite():
    pictures = torch.randn(2, 3, 1, 8, 8, generator=generator(0))
    pictures[:, 1], pictures[0, 0, 0, :3] = torch.nan, torch.nan
    made = ConceptEncoder(3, size=8, grid=4)(pictures)
    assert made.shape[:3] == (2, 3, 16) and made.isfinite().all()
    assert not made[:, 1].any() and made[:, 2].any()


def test_the_order_of_dates_matters():
    encoder, pictures = ConceptEncoder(2, frames=2, size=4, grid=2), torch.randn(1, 2, 2, 4, 4, generator=generator(0))
    assert (encoder(pictures) - encoder(pictures.flip(2))).abs().max() > 1e-3


def test_a_token_holds_the_pixels_of_its_own_cell():
    tokens = ConceptEncoder(1, size=4, grid=2).cut(torch.arange(16.0).view(1, 1, 1, 4, 4))
    assert tokens[0, 0].tolist() == [[0, 1, 4, 5], [2, 3, 6, 7], [8, 9, 12, 13], [10, 11, 14, 15]]


def test_position_codes_hold_the_column_then_the_row_then_the_date():
    code = sincos_3d(16, 3, 4, 5)[(2 * 4 + 3) * 5 + 1]
    assert code[[0, 3, 6, 9, 12, 14]].tolist() == pytest.approx([f(x) for x in (1, 3, 2) for f in (np.sin, np.cos)])


def test_classes_are_matched_by_name_and_gaps_stay_gaps():
    channels = fit_channels([Concept("soil", ("clay", "sand"))], np.array([[0.0], [0], [0], [1]]))
    scaled = scale(channels, [Concept("soil", ("peat", "sand", "clay"))], np.array([[2.0], [1], [0], [np.nan]]))
    assert [channel.name for channel in channels] == ["soil = clay", "soil = sand"]
    assert (scaled[:3] > 0).tolist() == [[True, False], [False, True], [False, False]]
    assert np.isnan(scaled[3]).all()


def test_a_skewed_column_becomes_a_standard_normal_one():
    normal = np.random.default_rng(0).normal(size=(5000, 1))
    concepts = [Concept("load")]
    scaled = scale(fit_channels(concepts, np.exp(3 * normal)), concepts, np.exp(3 * normal))
    assert np.abs(scaled - normal).mean() < 0.05
