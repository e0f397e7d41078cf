"""Times the product of two square matrices."""

import argparse
import timeit

import numpy as np


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=512)
    size = parser.parse_args().size
    matrix = np.random.default_rng(0).random((size, size), dtype=np.float32)
    rounds, seconds = timeit.Timer(lambda: matrix @ matrix).autorange()
    print(f"{2 * size**3 * rounds / seconds / 1e9:.2f} GFLOP/s")


if __name__ == "__main__":
    main()
