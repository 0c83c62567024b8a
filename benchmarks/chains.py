"""Two chains in two workers against two chains in one. Needs two idle cores."""

import tempfile
import time

from benchmarks.common import command, data_path, peak_megabytes, print_header, print_row


def main() -> None:
    reuters, icelandic = data_path("corpora/reuters"), data_path("treebanks/UD_Icelandic-IcePaHC")
    commands = {
        "Topics of Reuters": [
            "itree-topics",
            "train",
            reuters / "train.feat.gz",
            "--vocabulary",
            reuters / "data.vocab",
        ],
        "Word classes of the WSJ sample": ["itree-sample", data_path("treebanks/wsj-sample")],
        "The same, `--preset paper`": ["itree-sample", data_path("treebanks/wsj-sample"), "--preset=paper"],
        "Word classes of Icelandic": ["itree-sample", icelandic / "is_icepahc-prerelease-train.conllu.gz"],
    }
    print_header("Whole command, two chains", "Seconds on one worker", "On two", "Speed-up")
    for name, (program, *arguments) in commands.items():
        seconds = []
        for workers in (1, 2):
            with tempfile.TemporaryDirectory() as run:
                start, options = time.perf_counter(), ["--quiet", "--seed=0", "--chains=2", f"--workers={workers}"]
                peak_megabytes([command(program), *arguments, "-o", run, *options])
                seconds.append(time.perf_counter() - start)
        print_row(name, *(f"{each:.0f}" for each in seconds), f"{seconds[0] / seconds[1]:.2f}×")


if __name__ == "__main__":
    main()
