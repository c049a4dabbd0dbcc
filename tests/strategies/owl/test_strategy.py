import pickle
from dataclasses import replace

import numpy as np
import pytest
import torch

from tests.strategies.owl.worlds import SMALL_PATCHES, Pictures, as_history, pick, planted, task_of
from wherenext.core.errors import WherenextError
from wherenext.core.sites import Concept
from wherenext.strategies.owl import regions
from wherenext.strategies.owl.space import ConceptSpace
from wherenext.strategies.owl.variants import Owl, OwlAl, OwlAml, OwlGreedy, OwlOml, OwlUcb, Prithvi


@pytest.fixture(scope="module")
def world():
    return planted()


def taught(kind, task, results):
    strategy = kind(task)
    strategy.learn(results)
    return strategy


@pytest.mark.parametrize("seed", [100, 101, 102])
def test_relevance_singles_out_a_planted_driver(seed):
    concepts, truth = planted(columns=10, driver=seed - 96, seed=seed)
    names, mean, sd = taught(Owl, task_of(concepts, truth, seed=seed), truth[:40]).relevance(truth.sites)
    assert names[np.abs(mean).mean(0).argmax()] == f"c{seed - 96}"
    assert (sd > 0).all()


@pytest.mark.parametrize("kind", [Owl, OwlGreedy, OwlAl, OwlUcb, OwlOml, OwlAml, Prithvi])
def test_every_variant_learns_where_the_finds_are(world, kind):
    concepts, truth = world
    chance = taught(kind, task_of(concepts, truth), as_history(truth[:25])).score(truth.sites[25:]).probability
    assert truth.find[25:][np.argsort(-chance)[:15]].mean() > 2 * truth.find.mean()


@pytest.mark.parametrize(
    "options",
    [
        {"network": "equal"},
        {"network": "mlp"},
        {"batch": "random"},
        {"batch": "whole"},
        {"batch": "dbscan"},
        {"online_step": False},
        {"update": "supervised"},
        {"relevance_guided": False},
        {"scoring": "literal"},
        {"scoring": "scaled"},
        {"alpha": 5},
        {"masked_share": 0.3},
        {"core": 4},
        {"orthogonalise": False},
        {"graded": False},
        {"place": False},
    ],
    ids=str,
)
def test_each_ablation_changes_the_scores(world, options):
    concepts, truth = world
    usual, ablated = (
        taught(Owl, task_of(concepts, truth, updates=1, **given), truth[:16]).score(truth.sites).priority
        for given in ({}, options)
    )
    assert np.isfinite(ablated).all() and not np.allclose(usual, ablated)


def test_with_presence_that_no_concept_explains_the_chances_average_to_the_base_rate(world):
    concepts, truth = world
    find = np.random.default_rng(0).permutation(40) < 12
    margin = np.where(find, 1.0, -1.0)
    owl = taught(Owl, task_of(concepts, truth), replace(truth[:40], find=find, low=margin, high=margin))
    assert owl.score(truth.sites[40:]).probability.mean() == pytest.approx(0.3, abs=0.08)


def test_the_greedy_baseline_learns_nothing_from_its_queries(world):
    concepts, truth = world
    history = as_history(truth[:10])
    before, after = (taught(OwlGreedy, task_of(concepts, truth), r) for r in (history, history + truth[10:20]))
    np.testing.assert_array_equal(before.score(truth.sites).priority, after.score(truth.sites).priority)


def test_an_inconclusive_result_is_not_learned_from(world):
    concepts, truth = world
    owl = taught(Owl, task_of(concepts, truth), replace(truth[:4], inconclusive=np.array([0, 1, 0, 1], bool)))
    assert sorted(owl.learner.labels) == [0, 2]


def test_of_two_equal_sites_the_cheaper_is_picked(world):
    concepts, truth = world
    twins = replace(truth.sites[np.array([50, 50])], index=np.array([0, 1]), cost=np.array([2.0, 1.0]))
    assert pick(taught(Owl, task_of(concepts, truth), truth[:5]), twins, 1).tolist() == [1]


def test_pending_sites_count_as_queried(world):
    concepts, truth = world
    owl = taught(Owl, task_of(concepts, truth, scoring="literal"), truth[:10])
    together = pick(owl, truth.sites[10:], 6)
    rest = truth.sites[np.setdiff1d(np.arange(10, 120), together[:3])]
    assert pick(owl, rest, 3, pending=truth.sites[together[:3]]).tolist() == together[3:].tolist()


def test_history_that_arrives_in_two_parts_gives_the_same_state(world):
    concepts, truth = world
    at_once, in_parts = (taught(Owl, task_of(concepts, truth), as_history(truth[:count])) for count in (8, 3))
    in_parts.learn(as_history(truth[:8]))
    np.testing.assert_array_equal(at_once.score(truth.sites).priority, in_parts.score(truth.sites).priority)


def test_a_restored_learner_goes_on_exactly_without_pretraining_or_reading_patches(world, monkeypatch):
    concepts, truth = world
    options = SMALL_PATCHES | {"core": 3, "reservoir": 2, "updates": 1}
    first = taught(Owl, task_of(concepts, truth, Pictures(truth), **options), truth[:8])
    first.score(truth.sites)
    checkpoint = first.checkpoint()
    first.learn(truth[:12])

    monkeypatch.setattr(ConceptSpace, "pretrained", None)
    pictures = Pictures(truth)
    second = Owl(task_of(concepts, truth, pictures, **options))
    second.restore(checkpoint)
    second.learn(truth[:12])
    np.testing.assert_array_equal(first.score(truth.sites).priority, second.score(truth.sites).priority)
    assert pictures.reads == []


def test_the_number_of_threads_and_a_full_cache_change_nothing(monkeypatch):
    concepts, truth = planted(40)
    states, threads = [], torch.get_num_threads()
    for count, room in ((1, regions.CACHE_BYTES), (2, 0)):
        monkeypatch.setattr(regions, "CACHE_BYTES", room)
        monkeypatch.setattr(regions, "_recent", [])
        torch.set_num_threads(count)
        states.append(taught(Owl, task_of(concepts, truth), truth[:8]).checkpoint())
    torch.set_num_threads(threads)
    assert states[0] == states[1]


def test_it_can_be_sent_to_a_worker(world):
    concepts, truth = world
    owl = taught(Owl, task_of(concepts, truth), truth[:5])
    sent = pickle.loads(pickle.dumps(owl))  # noqa: S301
    np.testing.assert_array_equal(sent.score(truth.sites).priority, owl.score(truth.sites).priority)


def test_patches_alone_reveal_the_finds_are_read_once_and_draw_the_saliency(world):
    concepts, truth = world
    pictures = Pictures(truth, (Concept("signal"), Concept("noise")))
    owl = Owl(task_of(concepts, truth, pictures, columns=False, place=False, **SMALL_PATCHES))
    owl.learn(truth[:0])
    pictures.reads.clear()
    for count in (15, 30):
        owl.learn(truth[:count])
        chance = owl.score(truth.sites).probability
    assert len(pictures.reads) == len(set(pictures.reads))
    assert truth.find[30:][np.argsort(-chance[30:])[:10]].all()
    names, mean, _ = owl.relevance(truth.sites[truth.find])
    assert names[mean.mean(0).argmax()] == "signal (map)"
    saliency = owl.saliency(truth.sites[:1])
    assert saliency.shape == (8, 8) and saliency[2:6, 2:6].mean() > 2 * saliency[[0, -1]].mean()


def test_layers_can_be_dates_of_the_same_concepts(world):
    concepts, truth = world
    pictures = Pictures(truth, tuple(map(Concept, ("ndvi_2010", "heat_2010", "ndvi_2020", "heat_2020"))))
    owl = taught(Owl, task_of(concepts, truth, pictures, frames=2, **SMALL_PATCHES), truth[:3])
    assert owl.relevance(truth.sites[:1])[0][-3:] == ["overall likeness", "ndvi_2010 (map)", "heat_2010 (map)"]
    with pytest.raises(WherenextError, match="frames=3"):
        taught(Owl, task_of(concepts, truth, pictures, frames=3, **SMALL_PATCHES), truth[:3])


def test_the_screen_keeps_the_finds_of_a_large_pool(world):
    concepts, truth = world
    rough = taught(Owl, task_of(concepts, truth, updates=1), truth[:30]).screen(truth.sites[30:])
    assert truth.find[30:][np.argsort(-rough)[:15]].mean() > 2 * truth.find.mean()


def test_reasons_name_the_driver_and_its_direction(world):
    concepts, truth = world
    best = truth.sites[np.argsort(-truth.low)[:5]]
    assert all("high c3" in reason for reason in taught(Owl, task_of(concepts, truth), truth[:30]).reasons(best))


@pytest.fixture(scope="module")
def trained(world, tmp_path_factory):
    truth = world[1]
    folder, owl = tmp_path_factory.mktemp("model"), taught(Owl, task_of(*world, training=True), truth[:30])
    owl.save(folder, {})
    return folder, owl.score(truth.sites).probability


def test_a_saved_model_predicts_the_same_with_its_columns_in_another_order(world, trained):
    concepts, truth = world
    truth = replace(truth, sites=replace(truth.sites, values=truth.sites.values[:, ::-1]))
    owl = taught(Owl, task_of(concepts[::-1], truth, model=trained[0]), truth[:0])
    np.testing.assert_allclose(owl.score(truth.sites).probability, trained[1])


def test_a_model_masks_the_concepts_that_a_new_place_lacks(trained, caplog):
    concepts, truth = planted(columns=4, seed=101)
    chance = taught(Owl, task_of(concepts, truth, model=trained[0]), truth[:0]).score(truth.sites).probability
    assert "masked: c4, c5" in caplog.text
    assert truth.find[np.argsort(-chance)[:15]].mean() > 2 * truth.find.mean()


def test_a_pretrained_encoder_is_used_without_the_rest_of_its_model(world, trained, monkeypatch):
    monkeypatch.setattr(ConceptSpace, "pretrained", None)
    owl = taught(OwlAl, task_of(*world, encoder=str(trained[0])), world[1][:0])
    np.testing.assert_allclose(owl.score(world[1].sites).probability, 0.5)


def test_a_model_that_does_not_fit_is_refused(world, trained):
    truth = world[1]
    with pytest.raises(WherenextError, match="trained with orthogonalise=True"):
        OwlGreedy(task_of(*world, model=trained[0]))
    with pytest.raises(WherenextError, match="none of the model's concepts"):
        taught(Owl, task_of(tuple(Concept(f"x{n}") for n in range(6)), truth, model=trained[0]), truth[:0])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lifspan": 3}, "Did you mean lifespan"),
        ({"alpha": -1}, "alpha=-1"),
        ({"scoring": "best"}, "'normalised', 'literal' or 'scaled'"),
        ({"grid": 7}, "multiple of grid"),
        ({"device": "gpu"}, "cpu, cuda or cuda:N"),
        ({"device": "cuda:99"}, "finds no device"),
        ({"backbone": "x"}, "prithvi"),
    ],
)
def test_a_bad_option_is_named_with_its_remedy(world, options, message):
    with pytest.raises(WherenextError, match=message):
        Owl(task_of(*world, **options))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_cuda_agrees_with_the_cpu_and_restores(world):
    concepts, truth = world
    tasks = [task_of(concepts, truth, Pictures(truth), device=device, **SMALL_PATCHES) for device in ("cpu", "cuda")]
    on_cpu, on_cuda = (taught(Owl, task, truth[:5]) for task in tasks)
    again = Owl(tasks[1])
    again.restore(on_cuda.checkpoint())
    for owl in (on_cpu, again):
        owl.learn(truth[:8])
    np.testing.assert_allclose(again.score(truth.sites).probability, on_cpu.score(truth.sites).probability, atol=0.05)
