from wherenext.core.progress import reporting
from wherenext.core.workers import map_chunks, working_on


def test_work_goes_to_the_workers_only_inside_the_block_and_reports_progress():
    seen = []

    def negating(function, shared, items):
        return [-function(shared, item) for item in items]

    with working_on(negating), reporting(lambda items, label, total: seen.append((label, total)) or items):
        assert list(map_chunks(pow, 2, range(3), "Raising")) == [-1, -2, -4]
        assert list(map_chunks(pow, 2, [3], "Raising")) == [8]
    assert list(map_chunks(pow, 2, range(3), "Raising")) == [1, 2, 4]
    assert seen == [("Raising", 3)]
