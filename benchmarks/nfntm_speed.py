"""nFNTM's speed against the plain baseline, and how time and memory grow. One core; leave the machine idle."""

import copy
import csv
import gzip
import os
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
import torch

from benchmarks.common import command, data_path, peak_megabytes, print_header, print_row
from itree import read_corpus
from nfntm.devices import flushing_denormals
from nfntm.paper.start import start_network
from nfntm.paper.training import Trainer
from nfntm.presets import resolve_settings
from tests.plain_nfntm import plain_losses

EPOCHS = 6


def compare_epochs(reuters: Path) -> None:
    corpus = read_corpus(reuters / "train.feat.gz", vocabulary=reuters / "data.vocab")
    settings = resolve_settings(preset="paper", epochs=EPOCHS, batch_size=256, max_topics=200)
    network, schedule = start_network(settings, corpus.counts, corpus.vocabulary, 0)
    plain = copy.deepcopy(network)
    trainer = Trainer(network, schedule, corpus.counts, 0, torch.device("cpu"))
    optimizer = torch.optim.Adam(plain.parameters(), settings.learning_rate)
    dense = torch.from_numpy(corpus.counts.toarray())

    def plain_epoch(done: int) -> None:
        with flushing_denormals():
            for rows in torch.randperm(len(dense)).split(settings.batch_size):
                optimizer.zero_grad()
                sum(plain_losses(plain, dense[rows], schedule.controls(done)).values()).backward()
                optimizer.step()

    rates = np.zeros((EPOCHS, 2))
    for done in range(EPOCHS):
        for column, epoch in enumerate((trainer.step, plain_epoch)):
            start = time.perf_counter()
            epoch(done)
            rates[done, column] = len(corpus) / (time.perf_counter() - start)
    ours, baseline = np.median(rates, 0)
    print_header("Reuters, 200 sticks, batches of 256", "Documents a second", "Plain torch", "Ratio")
    print_row("An epoch, all loss terms", f"{ours:,.0f}", f"{baseline:,.0f}", f"{ours / baseline:.2f}×")


def train(feat: Path, vocabulary: Path, folder: Path) -> tuple[float, float]:
    """Seconds an epoch, and the whole command's peak memory."""
    options = ["--vocabulary", vocabulary, "-o", folder, "--overwrite", "--quiet", "--preset=paper", "--epochs=3"]
    peak = peak_megabytes([command("nfntm"), "train", feat, *options])
    with (folder / "trace.csv").open() as file:
        return statistics.median(float(row["seconds"]) for row in csv.DictReader(file)), peak


def main() -> None:
    os.environ["OMP_NUM_THREADS"] = "1"
    torch.set_num_threads(1)
    reuters, news = data_path("corpora/reuters"), data_path("corpora/20news-v20000")
    compare_epochs(reuters)
    print_header("Whole command", "Seconds an epoch", "Peak memory")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "ten.feat").write_bytes(gzip.decompress((reuters / "train.feat.gz").read_bytes()) * 10)
        for label, feat, vocabulary in (
            ("Reuters", reuters / "train.feat.gz", reuters / "data.vocab"),
            ("Reuters ten times over", folder / "ten.feat", reuters / "data.vocab"),
            ("20 Newsgroups, 20,000 words", news / "train.feat.gz", news / "vocab.txt"),
        ):
            seconds, peak = train(feat, vocabulary, folder / "run")
            print_row(label, f"{seconds:.2f}", f"{peak:.0f} MB")


if __name__ == "__main__":
    main()
