"""Make `mnist.npz` from the four official gzipped IDX files: `python data/make_mnist.py FOLDER`."""

import argparse
import gzip
import hashlib
import sys
import zipfile
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F

TRAINING_DIGITS_PER_CLASS = 3000
SHA256 = {
    "train-images-idx3-ubyte": "ba891046e6505d7aadcbbe25680a0738ad16aec93bde7f9b65e87a2fc25776db",
    "train-labels-idx1-ubyte": "65a50cbbf4e906d70832878ad85ccda5333a97f0f4c3dd2ef09a8a9eef7101c5",
    "t10k-images-idx3-ubyte": "0fa7898d509279e482958e8ce81c8e77db3f2f8254e26661ceb7762c4d494ce7",
    "t10k-labels-idx1-ubyte": "ff7bcfd416de33731a308c3f266cc351222c34898ecbeaf847f06e48f7ec33f2",
}


def read_idx(folder: Path, name: str) -> np.ndarray:
    content = gzip.decompress((folder / f"{name}.gz").read_bytes())
    if hashlib.sha256(content).hexdigest() != SHA256[name]:
        sys.exit(f"{folder / name}.gz is not the official file: its SHA-256 differs.")
    rank = content[3]
    shape = np.frombuffer(content, ">u4", count=rank, offset=4)
    return np.frombuffer(content, np.uint8, offset=4 + 4 * rank).reshape(shape)


def least_typical(images: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The indices of each class's hardest digits, in their official order.

    A digit is hard if its nearest neighbour in its own class is far, next to its nearest in any
    other. The easy half teaches a model little that the hard half does not.
    """
    coarse = F.avg_pool2d(torch.tensor(images).double(), 2).flatten(1)
    vectors, classes = F.normalize(coarse), torch.tensor(labels)
    chosen = []
    for digit in range(10):
        members = (classes == digit).nonzero().flatten()
        own, others = vectors[members], vectors[classes != digit]
        to_own = 1 - (own @ own.T).fill_diagonal_(0).amax(dim=1)
        to_others = 1 - torch.cat([(part @ others.T).amax(dim=1) for part in own.split(500)])
        hardest = (to_own / to_others).argsort(descending=True, stable=True)
        chosen.append(members[hardest[:TRAINING_DIGITS_PER_CLASS]])
    return torch.cat(chosen).sort().values.numpy()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    train_images, train_labels, test_images, test_labels = (read_idx(folder, n) for n in SHA256)
    kept = least_typical(train_images, train_labels)
    arrays = {
        "train_images": train_images[kept],
        "train_labels": train_labels[kept],
        "test_images": test_images,
        "test_labels": test_labels,
    }
    # `np.savez_compressed` would be a fifth larger, and `np.load` reads this just the same.
    with zipfile.ZipFile(Path(__file__).with_name("mnist.npz"), "w") as archive:
        for name, array in arrays.items():
            entry = zipfile.ZipInfo(f"{name}.npy")
            entry.compress_type = zipfile.ZIP_LZMA
            with archive.open(entry, "w") as file:
                np.save(file, array)


if __name__ == "__main__":
    main()
