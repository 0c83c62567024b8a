"""Shows that the tests can fail: `make planted-bugs`, with `BUGS="NAME ..."` for only some.

Each bug is planted alone in a copy of the source, and the tests named beside it must then fail. Kernels are compiled
anew for each, so this takes too long for CI. Add a bug for every new kernel and every new learned part.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parent.parent
KERNELS = "ext/samplers"
TREE, TOPICS, NEURAL = "samplers/itree_samplers/tree", "samplers/itree_samplers/topics", "neural/nfntm"


class Bug(NamedTuple):
    file: str
    right: str
    wrong: str
    tests: str  # a file, and what -k selects in it


BUGS = {
    "independent-ignores-repeats": Bug(
        f"{KERNELS}/tree/independent.pyx",
        " + earlier_repeats(events, start, event)",
        "",
        "test_tree_conditionals.py matches_joint and independent",
    ),
    "markov-ignores-a-shared-context": Bug(
        f"{KERNELS}/tree/markov.pyx",
        "weights[before] *= total / (total + 1)",
        "pass",
        "test_tree_conditionals.py matches_joint and markov",
    ),
    "simultaneous-takes-alpha-for-zeta": Bug(
        f"{KERNELS}/tree/simultaneous.pyx",
        "zeta * stop",
        "m.slots.alpha * stop",
        "test_tree_conditionals.py matches_joint and simultaneous",
    ),
    "a-new-dish-fills-no-gap": Bug(
        f"{KERNELS}/tree/simultaneous.pyx",
        "enter_gaps(m, lists[each], dishes[each])",
        "pass",
        "test_tree_conditionals.py simultaneous",
    ),
    "token-birth-takes-alpha-for-gamma": Bug(
        f"{KERNELS}/tree/slots.pxd", "/ slots.gamma", "/ slots.alpha", "test_tree_draws.py independent or sequence"
    ),
    "type-birth-takes-alpha-for-gamma": Bug(
        f"{KERNELS}/tree/slots.pxd", "/ slots.gamma", "/ slots.alpha", "test_tree_types.py enumeration and markov"
    ),
    "metropolis-ignores-its-proposal": Bug(
        f"{KERNELS}/tree/types_metropolis.pyx",
        "log_ratio = m.patterns.log_weights[old] - m.patterns.log_weights[new]",
        "log_ratio = 0.0",
        "test_tree_types.py enumeration and simultaneous",
    ),
    "a-sense-joins-its-own-words-class": Bug(
        f"{KERNELS}/tree/type_model.pxd", "if other != sense:", "if False:", "test_senses.py enumeration"
    ),
    "a-join-may-empty-a-class": Bug(
        f"{KERNELS}/tree/sense_moves.pyx",
        "(not splits and m.by_type.types.tokens[second] == m.uses[second])",
        "False",
        "test_senses.py enumeration",
    ),
    "a-tokens-events-are-not-counted-in-turn": Bug(
        f"{KERNELS}/tree/sense_moves.pyx",
        "for earlier in range(place):",
        "for earlier in range(0):",
        "test_senses.py conditional",
    ),
    "a-gaussians-scale-ignores-its-count": Bug(
        f"{KERNELS}/gaussian.pyx", " * sqrt(before / after)", "", "test_items.py conditional"
    ),
    "a-predictive-is-not-made-anew": Bug(
        f"{KERNELS}/tree/emissions.pxd",
        "emissions.is_stale |= emissions.item != events.word[node]",
        "pass",
        "test_items.py conditional",
    ),
    "a-blocked-sweep-ignores-the-ranks": Bug(
        f"{KERNELS}/tree/whole_trees.pyx", "row[k] * (rank > m.least_rank[k])", "row[k]", "test_blocked.py alone"
    ),
    "class-split-takes-alpha-for-gamma": Bug(
        f"{TREE}/split_merge.py",
        "log_stick_split(split.gamma",
        "log_stick_split(split.alpha",
        "test_tree_split_merge.py enumeration",
    ),
    "the-parents-class-ignores-frames": Bug(
        f"{KERNELS}/tree/simultaneous.pyx",
        "    multiply_frame(&m.emissions, node, parent, 1, &word)\n",
        "",
        "test_frames.py conditional",
    ),
    "split-merge-ignores-frames": Bug(
        f"{TREE}/split_merge.py",
        "log_frames(self.events, state.z, members.nodes) + ",
        "",
        "test_frames.py enumeration",
    ),
    "merge-ignores-the-discount": Bug(
        f"{KERNELS}/tree/merges.pyx", "if w.discount:", "if False:", "test_tree_types.py merge_gains"
    ),
    "a-document-moves-with-no-correction": Bug(
        f"{KERNELS}/topics/tree_moves.pyx",
        " + log(chain.weights[old] / chain.weights[new])",
        "",
        "test_tree_sampler.py documents_alone",
    ),
    "a-split-ignores-its-allocation": Bug(
        f"{KERNELS}/topics/tree_moves.pyx",
        "-log_joint(tree) - allocate(chain, count, UNUSED)",
        "-log_joint(tree) + 0 * allocate(chain, count, UNUSED)",
        "test_tree_sampler.py splits_and_merges",
    ),
    "a-merge-ignores-how-it-was-picked": Bug(
        f"{KERNELS}/topics/tree_moves.pyx",
        " - log_merge_over_split(chain, staying, leaving)",
        "",
        "test_tree_sampler.py splits_and_merges",
    ),
    "a-regraft-forgets-the-doubt-of-a-parent": Bug(
        f"{KERNELS}/topics/grafts.pxd", "u = at.variance + ", "u = ", "test_tree_sampler.py conditional"
    ),
    "an-observed-document-moves": Bug(
        f"{KERNELS}/topics/tree_moves.pyx",
        "if chain.is_fixed[document] or tree",
        "if tree",
        "test_tree_sampler.py observed",
    ),
    "the-spread-only-shrinks": Bug(
        f"{KERNELS}/topics/tree_moves.pyx",
        "exp((2 * random(chain.rng) - 1)",
        "exp((2 * random(chain.rng) - 1.5)",
        "test_tree_sampler.py prior",
    ),
    "a-token-counts-itself": Bug(
        f"{KERNELS}/topics/words.pyx", "        take_one(document, node[i])\n", "", "test_tree_sampler.py words"
    ),
    "hlda-swaps-alpha-and-gamma": Bug(
        f"{KERNELS}/topics/hlda.pyx",
        "priors[0], priors[1]",
        "priors[1], priors[0]",
        "test_hlda.py hlda",
    ),
    "encoder-gets-no-gradient": Bug(
        f"{NEURAL}/paper/encoder.py",
        "self.bias).tanh()",
        "self.bias).tanh().detach()",
        "test_nfntm_runs.py learns",
    ),
    "words-get-no-gradient": Bug(
        f"{NEURAL}/paper/decoder.py", "self.words @", "self.words.detach() @", "test_nfntm_runs.py learns"
    ),
    "attention-gets-no-gradient": Bug(
        f"{NEURAL}/paper/attention.py", "self.key(topics).T", "self.key(topics).T.detach()", "test_nfntm_runs.py learns"
    ),
    "places-ignore-embeddings": Bug(
        "itree/topics/model/places.py",
        "found += from_mean(",
        "found += 0 * from_mean(",
        "test_nfntm_default.py english",
    ),
    "the-default-encoder-learns-nothing": Bug(
        f"{NEURAL}/default/leaves.py",
        "self.output(gelu(self.hidden(directions)))",
        "self.output(gelu(self.hidden(directions))).detach()",
        "test_nfntm_default.py every_part",
    ),
    "attention-forgets-the-lower-heads": Bug(
        f"{NEURAL}/default/attention.py", ".flip(0).cumsum(0).flip(0)", "", "test_nfntm_default.py log_joint"
    ),
    "leaves-cost-nothing": Bug(
        f"{NEURAL}/default/bound.py",
        "costs + 2 * posterior",
        "costs + 0 * posterior",
        "test_nfntm_default.py log_joint",
    ),
    "weights-use-their-mean": Bug(
        f"{NEURAL}/default/bound.py",
        "log_weights.clamp(min=-30).exp()",
        "posterior.mean",
        "test_nfntm_default.py words_term",
    ),
    "kl-swaps-the-priors-shapes": Bug(
        f"{NEURAL}/paper/posteriors.py",
        "1.0, self.concentration)",
        "self.concentration, 1.0)",
        "test_nfntm_equations.py plain",
    ),
}


def failing_test(bug):
    """The first test that fails with this bug, if any does."""
    with tempfile.TemporaryDirectory() as name:
        copy = Path(name).resolve()
        for folder in ("itree", "samplers", "neural", "ext"):
            shutil.copytree(ROOT / folder, copy / folder, ignore=shutil.ignore_patterns("__pycache__"))
        (copy / bug.file).write_text((ROOT / bug.file).read_text().replace(bug.right, bug.wrong))
        if bug.file.startswith(KERNELS):
            for file in ("setup.py", "pyproject.toml", "README.md", "LICENSE"):
                shutil.copy2(ROOT / file, copy)
            if (ROOT / "build").exists():  # so that only what the bug touches is compiled
                shutil.copytree(ROOT / "build", copy / "build")
            subprocess.run(
                [sys.executable, "setup.py", "build_ext", "--inplace"], cwd=copy, check=True, capture_output=True
            )
        paths = os.pathsep.join(map(str, [copy, copy / "samplers", copy / "neural"]))
        environment = os.environ | {"PYTHONPATH": paths, "COLUMNS": "300"}

        def python(*arguments):
            command = [sys.executable, "-P", *arguments]
            return subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True).stdout

        loaded = python("-c", "import itree, itree_samplers, nfntm; print(itree, itree_samplers, nfntm)")
        assert loaded.count(str(copy)) == 3, "the tests would run on the source, not on the copy with the bug"
        file, selection = bug.tests.split(maxsplit=1)
        (path,) = ROOT.glob(f"tests/**/{file}")
        # The usual pythonpath has the source folder, whose itree would hide the copy's.
        options = "-x", "--tb=no", "-p", "no:cacheprovider", "-o", "pythonpath=tests"
        printed = python("-m", "pytest", *options, path, "-k", selection)
    found = re.search(r"FAILED tests/(\S+) - [aA]ssert", printed)  # a crash would show nothing about the tests
    return found and found[1]


if __name__ == "__main__":
    missed = False
    for name in sys.argv[1:] or BUGS:
        test = failing_test(BUGS[name])
        missed |= not test
        print(f"{name}: {f'caught by {test}' if test else 'NOT CAUGHT'}", flush=True)
    sys.exit(missed)
