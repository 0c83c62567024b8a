"""Two chains in two workers against two chains in one. Needs two idle cores."""

import tempfile
import time

from benchmarks.common import command, data_path, peak_megabytes, print_header, print_row


def main() -> None:
    reuters = data_path("corpora/reuters")
    train = [command("itree-topics"), "train", reuters / "train.feat.gz", "--vocabulary", reuters / "data.vocab"]
    print_header("Whole command on Reuters, two chains", "Seconds", "Peak memory of a process", "Speed-up")
    seconds = []
    for workers in (1, 2):
        with tempfile.TemporaryDirectory() as run:
            start = time.perf_counter()
            peak = peak_megabytes([*train, "-o", run, "--quiet", "--chains=2", f"--workers={workers}"])
            seconds.append(time.perf_counter() - start)
        print_row(f"`--workers {workers}`", f"{seconds[-1]:.0f}", f"{peak:.0f} MB", f"{seconds[0] / seconds[-1]:.2f}×")


if __name__ == "__main__":
    main()
