import numpy as np
import pytest

from papflow.io import store
from papflow.io.store import Index, Store, StoreWriter


def value(name, shape):
    return np.random.default_rng(int(name)).random(shape, np.float32)


def make(root, names, shape=(3,), recipe="one"):
    """Returns the new store's folder, and the names whose rows had to be made."""
    earlier = sorted(root.glob("step*"))
    folder = root / f"step{len(earlier)}"
    writer = StoreWriter(folder, Index.of_images(names), recipe, earlier, root / folder.name[4:])
    made = [names[item] for item in writer.missing]
    writer.fill(value(name, shape) for name in made)
    return folder, made


@pytest.fixture(autouse=True)
def small_shards(monkeypatch):
    monkeypatch.setattr(store, "SHARD_BYTES", 60)


@pytest.mark.parametrize("shape", [(3,), (2, 2, 1)])
@pytest.mark.parametrize("seed", range(5))
def test_each_row_is_made_once_and_a_store_holds_its_own_alone(tmp_path, seed, shape):
    rng, seen = np.random.default_rng(seed), set()
    for _ in range(5):
        names = rng.integers(40, size=25).astype(str).tolist()
        folder, made = make(tmp_path, names, shape)
        assert sorted(made) == sorted(set(names) - seen)
        seen |= set(names)
        items = rng.permutation(25)
        assert np.array_equal(Store(folder).take(items), [value(names[i], shape) for i in items])
        assert sum(len(ids.read_text().split()) for ids in folder.glob("*.ids")) == len(set(names))


def test_growth_shares_the_files_and_another_recipe_shares_nothing(tmp_path):
    first, _ = make(tmp_path, [*"12345678"])
    second, _ = make(tmp_path, [*"012345678"])
    assert all(file.samefile(second / file.name) for file in first.glob("*.parquet"))
    assert make(tmp_path, [*"123"], recipe="two")[1] == [*"123"]


def test_a_killed_step_keeps_its_whole_shards(tmp_path):
    index = Index.of_images([*"1234567"])
    killed = StoreWriter(tmp_path / "a", index, "", [], tmp_path / "scratch")
    for name in "123456":
        killed.add(value(name, (3,)))
    assert StoreWriter(tmp_path / "b", index, "", [], tmp_path / "scratch").missing == [5, 6]
