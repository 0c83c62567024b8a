"""Table 1 of Finkel, Grenager and Manning (2007), rerun on the WSJ sample with `--preset paper`."""

from benchmarks.common import data_path, print_header, print_row
from itree import read_treebank
from itree_samplers import InfiniteTree

# Children and ρ, then the printed classes, accuracy, mutual information and F1.
PRINTED = [
    ("independent", 0.01, 943, 67.89, 2.00, 48.29),
    ("independent", 0.001, 1744, 73.61, 2.23, 40.80),
    ("independent", 0.0001, 2437, 74.64, 2.27, 39.47),
    ("simultaneous", 0.01, 183, 21.36, 0.31, 21.57),
    ("simultaneous", 0.001, 430, 15.77, 0.09, 13.80),
    ("simultaneous", 0.0001, 549, 16.68, 0.12, 14.29),
    ("markov", 0.01, 613, 68.53, 2.12, 49.82),
    ("markov", 0.001, 894, 75.34, 2.31, 48.73),
]
SWEEPS = {("simultaneous", 0.0001): 100}  # the preset's 500 would take this row half an hour
SCORES = ("many_to_one", "mutual_information", "pairwise_f1")


def main() -> None:
    treebank = read_treebank(data_path("treebanks/wsj-sample"))
    print_header("Children", "ρ", "Classes (paper)", "Many-to-one (paper)", "MI (paper)", "F1 (paper)", "V-measure")
    for children, rho, classes, *printed in PRINTED:
        model = InfiniteTree(preset="paper", children=children, rho=rho, sweeps=SWEEPS.get((children, rho)))
        ours = model.set_params(random_state=0).fit(treebank).metrics_["xpos"]
        pairs = [f"{ours[name]:.2f} ({theirs:.2f})" for name, theirs in zip(SCORES, printed, strict=True)]
        print_row(children, rho, f"{ours['classes']:,} ({classes:,})", *pairs, f"{ours['v_measure']:.1f}")


if __name__ == "__main__":
    main()
