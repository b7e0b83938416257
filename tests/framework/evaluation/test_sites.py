import numpy as np

import recidia as rc
from tests.helpers import dataset, experiment, people


def test_each_site_is_left_out_in_turn_with_its_people():
    frame = people(300).assign(site=np.tile(["North", "South", None], 100), id=np.arange(300) // 2)
    data = dataset(frame)
    splits = rc.Validation("sites", column="site").splits(data, 0)
    assert [split.site for split in splits] == ["North", "South", "(blank)"]
    assert sorted(np.concatenate([split.test for split in splits])) == list(range(300))
    for split in splits:
        assert frame["site"].iloc[split.test].nunique(dropna=False) == 1
        assert not set(data.persons[split.train]) & set(data.persons[split.test])


def test_one_site_is_cross_validated_and_said_to_be():
    validation = rc.Validation("sites", column="site")
    result = experiment(dataset(people().assign(site="North")), validation=validation).run()
    assert "one_site" in set(result.findings["code"]) and result.split_metrics["split"].nunique() == 10
