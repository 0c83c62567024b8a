"""`Parser`, the Python interface."""

from dataclasses import replace
from itertools import accumulate, pairwise
from pathlib import Path

import numpy as np
from rich.console import Console
from rich.progress import track

from itree.classes.labels import tag_name
from itree.classes.tree_run import TreeRun
from itree.data.files import PathLike
from itree.data.treebank import DEPREL, DEPS, HEAD, UPOS, XPOS, Sentence, Treebank, number_values, sentence_starts
from itree.data.treebank_reader import Trees, as_treebank
from itree.errors import InputError
from itree.metrics.attachment import attachment_scores
from itree.parsing.annotations import MostCommon, Situation, relation_situations, tag_situations
from itree.parsing.derivations import derivations
from itree.parsing.grammar import number_classes
from itree.parsing.model import Analysis, ParsingModel

MAX_SENTENCE_LENGTH = 1000
_COLUMN = {"upos": UPOS, "xpos": XPOS}


class Parser:
    """A generative dependency parser, estimated from a finished run of `itree-sample`.

    `unsplit` ignores the run's subclasses. `use_tags` keeps the input's tags instead of choosing them. Without `prune`
    the split grammars see every arc, which is many times slower.
    """

    def __init__(self, run: PathLike, *, unsplit: bool = False, use_tags: bool = False, prune: bool = True) -> None:
        trained = TreeRun.load(Path(run))
        self.unsplit, self.use_tags, self.prune = unsplit, use_tags, prune
        self._split = trained.settings["split_tags"]
        if any(sentence.fault for sentence in trained.sentences):
            raise InputError(f"{run}: its sentences are not all trees; train on trees, without --sequence")
        if (unsplit or use_tags) and not self._split:
            raise InputError(f"{run}: its tags were not split, which --unsplit and --use-tags need; see --split-tags")

        labels, treebank = trained.trained(trained.labels), trained.treebank
        # A run without split tags parses with its classes as the tags.
        names, tags = number_values(trained.trained(treebank.tags(self._split)) if self._split else labels)
        self._tag_names, tags = ["", *names], tags + 1
        chains = list(trained.samples) if self._split and not unsplit else []
        self._model = ParsingModel(
            derivations(trained), trained.entries, sentence_starts(trained.sentences), tags, chains
        )
        self._class_names = [tag_name(name) for name in self._tag_names]
        if chains:
            self._class_names = _commonest_labels(tags, chains[0], labels)

        words, tag_list = trained.trained(treebank.words), tags.tolist()
        situations = tag_situations(words, tag_list)
        self._other_tags = {
            column: MostCommon(situations, trained.trained(treebank.tags(column)), "_")
            for column in treebank.filled_tag_columns()
            if column != self._split
        }
        relations = trained.trained(list(treebank._column(DEPREL)))
        situations = _situations(trained.sentences, words, tag_list, trained.trained(treebank.heads))
        self._relations = MostCommon(situations, relations, "dep") if set(relations) != {"_"} else None

    def parse(self, sentences: Trees, *, progress: bool = False) -> Treebank:
        """The input with predicted `heads` and tags, and with each word's `Class` and `HeadProb` in MISC."""
        treebank = as_treebank(sentences)._without_empty_nodes()
        for sentence in treebank.sentences:
            if len(sentence) > MAX_SENTENCE_LENGTH:
                raise _too_long(sentence, f"over {MAX_SENTENCE_LENGTH:,} words")
        if self.use_tags and self._split not in treebank.filled_tag_columns():
            raise InputError(f"{treebank.sentences[0].file}: no {self._split.upper()} tags; leave out --use-tags")
        given = None
        if self.use_tags:
            number = {name: index for index, name in enumerate(self._tag_names)}
            given = [number.get(tag, 0) for tag in treebank.tags(self._split)]

        analyses = []
        for sentence in track(treebank.sentences, "parsing", console=Console(stderr=True), disable=not progress):
            span = slice(sentence.start, sentence.stop)
            analyses.append(self._model.analyse(treebank.words[span], given and given[span], self.prune))
            if analyses[-1] is None:
                raise _too_long(sentence, "too long to weigh")
        return self._annotated(treebank, [each for each in analyses if each])

    def score(self, gold: Trees) -> dict[str, float | None]:
        """Parse the words of these trees, and give the attachment scores that `itree eval` would."""
        treebank = as_treebank(gold)
        return attachment_scores(treebank, self.parse(treebank))

    def _annotated(self, treebank: Treebank, analyses: list[Analysis]) -> Treebank:
        heads, probabilities, tags, classes = (np.concatenate(part).tolist() for part in zip(*analyses, strict=True))
        columns = {name: ["_"] * len(heads) for name in _COLUMN}
        for name, predict in self._other_tags.items():
            columns[name] = list(map(predict, tag_situations(treebank.words, tags)))
        if self._split:
            columns[self._split] = [self._tag_names[tag] for tag in tags]
        if self.use_tags:
            for name, predicted in columns.items():
                columns[name] = [
                    new if old == "_" else old for old, new in zip(treebank.tags(name), predicted, strict=True)
                ]
        relations = ["dep" if head else "root" for head in heads]
        if self._relations:
            relations = list(map(self._relations, _situations(treebank.sentences, treebank.words, tags, heads)))
        lines = treebank._edited_lines(
            {
                "Class": [self._class_names[k] for k in classes],
                "ClassProb": [None] * len(heads),
                "HeadProb": [f"{p:.3f}" for p in probabilities],
            },
            {
                HEAD: list(map(str, heads)),
                DEPREL: relations,
                DEPS: ["_"] * len(heads),
                **{_COLUMN[name]: tags for name, tags in columns.items()},
            },
        )
        sentences = [replace(sentence, fault=None) for sentence in treebank.sentences]
        return replace(
            treebank, lines=lines, heads=heads, sentences=sentences, upos=columns["upos"], xpos=columns["xpos"]
        )


def _situations(sentences: list[Sentence], words: list[str], tags: list[int], heads: list[int]) -> list[Situation]:
    """For columns that hold just these sentences."""
    spans = (slice(*ends) for ends in pairwise(accumulate(map(len, sentences), initial=0)))
    return [each for span in spans for each in relation_situations(words[span], tags[span], heads[span])]


def _too_long(sentence: Sentence, cause: str) -> InputError:
    return InputError(f"{sentence.file}:{sentence.line}: the sentence is {cause}; split it")


def _commonest_labels(tags: np.ndarray, samples: np.ndarray, labels: list[str]) -> list[str]:
    """For each class of a chain's grammar, in order, the label that its words most often have in tagged.conllu."""
    names, numbers = number_values(labels)
    classes = number_classes(tags, samples)[1]
    together = np.zeros((classes.max() + 1, len(names)), int)
    np.add.at(together, (classes, numbers), 1)
    return [names[number] for number in together.argmax(1)]
