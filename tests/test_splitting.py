"""Training and test sets, against the algorithms as they were published."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

from cases import DATA
from contreg import split
from labelled import blobs

KINDS = ["kennard-stone", "duplex", "random"]


def cloud(n, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(n, 4)), columns=list("abcy"))


def published(X, sizes):
    """One set for Kennard and Stone, and two for Snee."""
    distances, free, sets = cdist(X, X), list(range(len(X))), []
    for _ in sizes:
        sets.append(list(max(((i, j) for i in free for j in free), key=distances.__getitem__)))
        free = [i for i in free if i not in sets[-1]]
    while len(sets[-1]) < sizes[-1]:
        for chosen in sets:
            chosen.append(max(free, key=lambda i, chosen=chosen: distances[i, chosen].min()))
            free.remove(chosen[-1])
    return sorted(sets[-1])


@pytest.mark.parametrize("seed", range(5))
def test_the_published_algorithms(seed):
    data = cloud(40, seed)
    X = data[list("abc")].to_numpy()
    assert split(data, "y ~ .")[0].index.tolist() == published(X, [30])
    assert split(data, "y ~ .", "duplex")[1].index.tolist() == published(X, [30, 10])
    mixed = data.assign(a=1e5 * data.a)
    assert split(mixed, "y ~ .")[0].index.tolist() == published(X / X.std(axis=0), [30])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("share", [0.01, 0.3, 0.7, 0.99])
def test_groups_stay_whole_and_no_row_is_lost(kind, share):
    data = cloud(90).assign(g=np.arange(90) % 30).set_axis([7] * 90)
    data.iloc[::9, 0] = np.nan
    train, test = split(data, "y ~ .", kind, test_size=share, groups="g")
    assert len(train) + len(test) == 90 and not set(train.g) & set(test.g)
    assert len(train) and len(test) and abs(len(test.dropna()) - share * 80) <= 3


@pytest.mark.parametrize("kind", KINDS)
def test_a_copy_of_a_training_row_is_not_tested(kind):
    data = DATA["gasoline"].iloc[[*range(60), *range(15)]]
    train, test = split(data, "octane ~ snv(.)", kind)
    assert not set(train.index) & set(test.index)


def test_the_seed_decides():
    first, again, other = (split(cloud(40), "y ~ .", "random", seed=s)[1] for s in (1, 1, 2))
    assert first.equals(again) and not first.equals(other)


def test_many_rows_take_little_memory():
    data = cloud(20_000)
    tracemalloc.start()
    train, test = split(data, "y ~ .")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3e7 and len(test) == 5000 and test.a.std() < 0.8 * train.a.std()


def test_other_containers_and_mistakes():
    data = cloud(12)
    assert split(data.to_dict("list"), "y ~ .")[1].equals(split(data, "y ~ .")[1])
    assert split({"y": data.y, "X": data.to_numpy()}, "y ~ X")[1]["X"].shape == (3, 4)
    with pytest.raises(TypeError, match="data first"):
        split("y ~ .", data)
    with pytest.raises(ValueError, match="'kennard-stone'"):
        split(data, "y ~ .", "ks")
    with pytest.raises(ValueError, match="one group"):
        split(data, "y ~ .", groups=np.zeros(12))


@pytest.mark.parametrize("kind", ["kennard-stone", "duplex", "random"])
def test_each_class_is_split_by_itself(kind):
    data = blobs([80, 28, 8, 2, 1], 3, 2.0)
    test = split(data, "y ~ .", kind)[1]
    assert len(test) == 30
    assert test.y.value_counts().to_dict() == {"a": 20, "b": 7, "c": 2, "d": 1}


@pytest.mark.parametrize("kind", ["kennard-stone", "duplex", "random"])
def test_groups_that_mix_classes_stay_whole_and_share_out_the_rare_one(kind):
    data = blobs([48], 3, 0.0).assign(y=[*"aabc" * 2, *"aabb" * 10], batch=np.arange(48) // 4)
    train, test = split(data, "y ~ .", kind, groups="batch")
    assert not set(train.batch) & set(test.batch)
    assert test.y.value_counts().to_dict() == {"a": 6, "b": 5, "c": 1}
    assert len(split(data, "y ~ . - batch", kind, groups=data.y)[1]) > 0
