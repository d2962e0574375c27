"""Images as a study stores them."""

from papflow.io.store import Index, Store, StoreWriter


def store_of(folder, images):
    index = Index.of_images([*map(str, range(len(images)))])
    StoreWriter(folder / "store", index, "", [], folder / "scratch").fill(images)
    return Store(folder / "store")
