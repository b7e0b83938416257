import numpy as np
from attrs import evolve

from recidia.api import Training


def test_training_rows_can_be_built_and_changed_part_by_part():
    matrix, event, weight = np.eye(3), np.array([1, 0, 1]), np.array([1.0, 2.0, 3.0])
    plain = Training(matrix, event, np.empty(0), None, None)
    assert plain.observed.time is None and plain.event.tolist() == [1, 0, 1]
    timed = evolve(plain, time=weight * 10, weight=weight, groups=np.array([0, 0, 1])).take(np.array([1, 2]))
    assert [part.tolist() for part in (timed.time, timed.weight, timed.groups)] == [[20, 30], [2, 3], [0, 1]]
