import numpy as np
import pytest
from scipy.special import softmax

from wherenext.strategies.owl.buffers import Buffers, Sample
from wherenext.strategies.owl.settings import Settings


@pytest.mark.parametrize("seed", range(20))
def test_every_sample_is_in_one_place_and_the_buffers_keep_their_limits(seed):
    rng = np.random.default_rng(seed)
    core, reservoir, lifespan = (int(rng.integers(least, 12)) for least in (2, 0, 1))
    buffers, gone = Buffers(Settings(core=core, reservoir=reservoir, lifespan=lifespan)), []
    for row in range(60):
        gone += buffers.admit(row)
        assert [sample.row for sample in gone + buffers.reservoir + buffers.core] == list(range(row + 1))
        assert len(buffers.core) <= core and len(buffers.reservoir) <= reservoir
        assert max(sample.duration for sample in buffers.core) <= lifespan
        drawn = [sample.row for sample in buffers.draw(rng.integers(3, size=len(buffers.core)), rng)]
        assert len(set(drawn)) == len(drawn) and min(drawn) >= len(gone)


def test_a_sample_starts_a_new_lifespan_in_the_reservoir():
    buffers = Buffers(Settings(core=2, reservoir=3, lifespan=1))
    assert [[sample.row for sample in buffers.admit(row)] for row in range(6)] == [[], [], [], [], [], [0, 1]]
    assert [(sample.row, sample.duration) for sample in buffers.reservoir] == [(2, 1), (3, 0)]


def test_the_core_gives_the_most_urgent_of_each_cluster():
    core = [Sample(0, 30, 9), Sample(1, 20, 1), Sample(2, 12, 1), Sample(3, 2, 0), Sample(4, 3, 2)]
    buffers = Buffers(Settings(clusters=2, from_reservoir=0), core)
    assert {sample.row for sample in buffers.draw(np.array([0, 0, 0, 1, 1]), np.random.default_rng(0))} == {1, 3}
    assert [sample.count for sample in core] == [9, 2, 1, 1, 2]


def test_the_reservoir_is_drawn_by_a_softmax_that_does_not_overflow():
    rng, durations, drawn = np.random.default_rng(0), [5000, 5001, 5002], []
    for _ in range(3000):
        reservoir = [Sample(row, duration) for row, duration in enumerate(durations)]
        batch = Buffers(Settings(from_reservoir=1), [Sample(9)], reservoir).draw(np.zeros(1, int), rng)
        drawn.append(min(sample.row for sample in batch))
    np.testing.assert_allclose(np.bincount(drawn) / 3000, softmax(durations), atol=0.03)


@pytest.mark.parametrize(("batch", "size"), [("intersection", 10), ("random", 10), ("whole", 70)])
def test_a_batch_is_ten_or_the_whole_of_the_buffers(batch, size):
    buffers = Buffers(Settings(batch=batch))
    for row in range(70):
        buffers.admit(row)
    drawn = buffers.draw(np.arange(40) % 7 if batch == "intersection" else None, np.random.default_rng(0))
    assert len(drawn) == size
    assert batch != "intersection" or sum(sample.row < 30 for sample in drawn) == 3
