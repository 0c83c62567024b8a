"""nFNTM on a GPU, beside one core of the same machine: `python -m benchmarks.cuda`."""

import tempfile
import time

import numpy as np
import torch
from sklearn.metrics import adjusted_mutual_info_score as ami

from benchmarks.common import print_header, print_row
from benchmarks.corpora import splits
from benchmarks.hierarchies import labelled
from itree import Corpus, forest_scores
from nfntm import NFNTM


def compare(name: str, corpus: Corpus, **options: object) -> None:
    """Two runs from one seed, and the GPU's run applied on both."""
    models, cells = [], []
    for device in ("cpu", "cuda"):
        start = time.perf_counter()
        model = NFNTM(device=device, random_state=0, **options).fit(corpus)
        whole, training = time.perf_counter() - start, sum(row["seconds"] for row in model.trace_)
        npmi = forest_scores(model.forest_, corpus)["npmi"]
        cells.append(f"{whole:.1f} s ({training:.1f}); {len(model.forest_)} topics; NPMI {npmi:.3f}")
        models.append(model)
    with tempfile.TemporaryDirectory() as folder:
        models[1].save(folder)
        gap = np.abs(NFNTM.load(folder, device="cpu").transform(corpus) - models[1].transform(corpus)).max()
    print_row(name, *cells, f"{ami(*(model.doc_topics_.argmax(1) for model in models)):.3f}", f"{gap:.0e}")


if __name__ == "__main__":
    reviews = labelled("reviews")[0]
    NFNTM(device="cuda", epochs=1).fit(reviews.texts[:500])  # so that neither pays for loading the libraries
    columns = "CPU: the fit (its epochs)", "GPU", "AMI of main topics", "Largest gap in weights"
    print_header(torch.cuda.get_device_name(), *columns)
    compare("Default, `reviews`", reviews)
    compare("Default, Reuters", splits("reuters")[0])
    compare("`--preset paper`, Reuters", splits("reuters")[0], preset="paper")
