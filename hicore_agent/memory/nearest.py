"""Nearest neighbours with FAISS.

Load this only in a process without torch. On macOS each brings its own OpenMP, and the two crash a process in
whichever order they are imported.
"""

import faiss
import numpy as np


class NearestNeighbours:
    def search(self, vectors: np.ndarray, query: np.ndarray, k: int) -> list[tuple[int, float]]:
        """Up to k pairs of a row and its inner product with the query, the largest first."""
        index = faiss.IndexFlatIP(len(query))
        index.add(vectors)
        similarities, rows = index.search(query[None], k)
        # FAISS pads with -1, which Python would read as the last row.
        return [(row, value) for row, value in zip(rows[0].tolist(), similarities[0].tolist(), strict=True) if row >= 0]
