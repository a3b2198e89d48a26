"""Pack MNIST into rbmjax/data/mnist.xz: `python scripts/pack_mnist.py FOLDER_OF_IDX_FILES`.

The layout, before compression: 70,000 images of 98 bytes (pixel > 127, one bit each), then 70,000 labels.
Training digits come first.
"""

import gzip
import lzma
import sys
from pathlib import Path

import numpy as np

TARGET = Path(__file__).parents[1] / "rbmjax" / "data" / "mnist.xz"


def read_both_splits(folder: Path, kind: str, header_bytes: int) -> np.ndarray:
    files = [folder / f"{split}-{kind}-ubyte.gz" for split in ("train", "t10k")]
    return np.concatenate([np.frombuffer(gzip.decompress(f.read_bytes()), np.uint8)[header_bytes:] for f in files])


def main(folder: Path) -> None:
    pixels, labels = read_both_splits(folder, "images-idx3", 16), read_both_splits(folder, "labels-idx1", 8)
    TARGET.write_bytes(lzma.compress(np.packbits(pixels > 127).tobytes() + labels.tobytes(), preset=9))
    print(f"Wrote {len(labels):,} digits to {TARGET}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
