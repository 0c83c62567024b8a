"""`Parser`, the Python interface."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import regex

from itree.classes.contexts import tree_atoms
from itree.classes.labels import tag_name
from itree.classes.loglinear import Atoms, codes, rows_of
from itree.classes.tree_run import TreeRun
from itree.data.files import PathLike, as_paths, read_lines, visible_files
from itree.data.surface import well_formed
from itree.data.treebank import (
    DEPREL,
    DEPS,
    FEATS,
    HEAD,
    LEMMA,
    UPOS,
    XPOS,
    Sentence,
    Treebank,
    number_values,
    sentence_starts,
)
from itree.data.treebank_reader import Trees, as_treebank, treebank_of
from itree.errors import InputError
from itree.metrics.attachment import attachment_scores
from itree.parsing.derivations import derivations
from itree.parsing.grammar import number_classes
from itree.parsing.model import Analysis, ParsingModel
from itree.parsing.other_tags import OtherTags
from itree.parsing.relations import Relations
from itree.parsing.rescoring import Rescorer
from itree.parsing.splitter import Splitter, warn_if_untokenised
from itree.progress import showing_progress, tracked

MAX_SENTENCE_LENGTH = 1000
_COLUMN = {"upos": UPOS, "xpos": XPOS}
_UD_FEATURES = regex.compile(r"[A-Z][\w\[\]]*=[A-Z0-9][\w,]*(\|(?R))?")
MOST_GRAMMARS = 4  # one a chain; more take longer, and gain nothing


class Parser:
    """A dependency parser, estimated from a finished run of `itree-sample`.

    `unsplit` ignores the run's subclasses. `use_tags` keeps the input's tags instead of choosing them. Without `prune`
    the split grammars see every arc, which is many times slower. `generative` leaves out the discriminative rescoring
    of tags and arcs, as a run of `--preset paper` does by default.
    """

    def __init__(
        self,
        run: PathLike,
        *,
        unsplit: bool = False,
        use_tags: bool = False,
        prune: bool = True,
        generative: bool | None = None,
    ) -> None:
        self._run = trained = TreeRun.load(Path(run))
        self.unsplit, self.use_tags, self.prune = unsplit, use_tags, prune
        self.generative = trained.settings["preset"] == "paper" if generative is None else generative
        self._split = trained.settings["split_tags"]
        if any(sentence.fault for sentence in trained.sentences):
            raise InputError(f"{run}: its sentences are not all trees; train on trees, without --sequence")
        if (unsplit or use_tags) and not self._split:
            raise InputError(f"{run}: its tags were not split, which --unsplit and --use-tags need; see --split-tags")

        labels, treebank, first = trained.trained(trained.labels), trained.treebank, sentence_starts(trained.sentences)
        words, heads = trained.trained(treebank.words), np.array(trained.trained(treebank.heads))
        # A run without split tags parses with its classes as the tags.
        names, tags = number_values(trained.split_tags if self._split else labels)
        self._tag_names, tags = ["", *names], tags + 1
        chains = list(trained.samples[:MOST_GRAMMARS]) if self._split and not unsplit else []
        rescorer = None if self.generative else Rescorer(words, first, tags, heads)
        self._model = ParsingModel(derivations(trained), trained.entries, first, tags, chains, rescorer)
        self._class_names = [tag_name(name) for name in self._tag_names]
        if chains:
            self._class_names = _commonest_labels(tags, chains[0], labels)
        self._other_tags = {
            column: OtherTags(words, tags.tolist(), trained.trained(treebank.tags(column)))
            for column in treebank.filled_tag_columns()
            if column != self._split
        }
        relations, self._relations = np.array(trained.trained(list(treebank._column(DEPREL)))), None
        if (given := relations != "_").any():
            atoms = _atoms(words, first, heads, tags, labels if chains else [self._class_names[tag] for tag in tags])
            self._relations = Relations(rows_of(atoms, given), relations[given].tolist())

    def split(self, text: str) -> Treebank:
        """Running text as sentences of words, split as the training treebank's are. Blank lines end paragraphs."""
        return _split_texts(self._splitter, [("the text", text.splitlines())])

    @cached_property
    def _splitter(self) -> Splitter:
        return Splitter(self._run.treebank)

    def parse(self, sentences: Trees, *, raw: bool = False, progress: bool = False) -> Treebank:
        """The input with predicted `heads` and tags, and with each word's `Class` and `HeadProb` in MISC.

        With `raw`, the input is files of running text.
        """
        if raw and not isinstance(sentences, Treebank):
            sentences = read_raw(self._run, sentences)
        treebank = as_treebank(sentences)
        for sentence in treebank.sentences:
            if len(sentence) > MAX_SENTENCE_LENGTH:
                raise _too_long(sentence, f"over {MAX_SENTENCE_LENGTH:,} words")
        if self.use_tags and self._split not in treebank.filled_tag_columns():
            raise InputError(f"{treebank.sentences[0].file}: no {self._split.upper()} tags; leave out --use-tags")
        if not raw:
            warn_if_untokenised(treebank, set(self._model.entries.vocabulary))
        given = None
        if self.use_tags:
            number = {name: index for index, name in enumerate(self._tag_names)}
            given = [number.get(tag, 0) for tag in treebank.tags(self._split)]

        analyses = []
        with showing_progress(progress):
            for sentence in tracked(treebank.sentences, "parsing", len(treebank.words)):
                span = slice(sentence.start, sentence.stop)
                analyses.append(self._model.analyse(treebank.words[span], given and given[span], self.prune))
                if analyses[-1] is None:
                    raise _too_long(sentence, "too long to weigh")
        return self._annotated(well_formed(treebank), [each for each in analyses if each])

    def score(self, gold: Trees) -> dict[str, float | None]:
        """Parse the words of these trees, and give the attachment scores that `itree eval` would."""
        treebank = as_treebank(gold)
        return attachment_scores(treebank, self.parse(treebank))

    def _annotated(self, treebank: Treebank, analyses: list[Analysis]) -> Treebank:
        heads, probabilities, tags, classes = map(np.concatenate, zip(*analyses, strict=True))
        labels, first, blank = (
            [self._class_names[k] for k in classes],
            sentence_starts(treebank.sentences),
            ["_"] * len(heads),
        )
        relations = ["dep" if head else "root" for head in heads]
        if self._relations:
            relations = self._relations(_atoms(treebank.words, first, heads, tags, labels), first, heads)
        columns = self._tag_columns(treebank, tags.tolist())
        cells = {HEAD: list(map(str, heads)), DEPREL: relations, DEPS: blank, LEMMA: blank, FEATS: blank}
        if self.use_tags:  # the input's own morphology may stand beside its own tags
            cells[FEATS] = [cell if _UD_FEATURES.fullmatch(cell) else "_" for cell in treebank._column(FEATS)]
            del cells[LEMMA]
        misc: dict[str, Any] = {
            "Class": labels,
            "ClassProb": [None] * len(heads),
            "HeadProb": [f"{p:.3f}" for p in probabilities],
        }
        lines = treebank._edited_lines(misc, cells | {_COLUMN[name]: tags for name, tags in columns.items()})
        sentences = [replace(sentence, fault=None) for sentence in treebank.sentences]
        return replace(
            treebank, lines=lines, heads=heads.tolist(), sentences=sentences, upos=columns["upos"], xpos=columns["xpos"]
        )

    def _tag_columns(self, treebank: Treebank, tags: list[int]) -> dict[str, list[str]]:
        """UD has no empty UPOS, and uses X for a word that has none."""
        columns = {"upos": ["X"] * len(tags), "xpos": ["_"] * len(tags)}
        columns |= {name: list(map(predict, treebank.words, tags)) for name, predict in self._other_tags.items()}
        if self._split:
            columns[self._split] = [self._tag_names[tag] for tag in tags]
        for name, predicted in columns.items() if self.use_tags else ():
            columns[name] = [
                new if old == "_" else old for old, new in zip(treebank.tags(name), predicted, strict=True)
            ]
        return columns


def read_raw(run: TreeRun, paths: PathLike | Iterable[PathLike], encoding: str = "utf-8") -> Treebank:
    """Files of running text, and folders of them, split as the run's treebank is."""
    files = [file for path in as_paths(paths) for file in (visible_files(path) if path.is_dir() else [path])]
    texts = [(str(file), list(read_lines(file, encoding))) for file in files]
    for name, lines in texts:
        if any(line.count("\t") >= 9 and line.startswith("1\t") for line in lines[:50]):
            raise InputError(f"{name}: a treebank, which is split already; leave out --raw")
    return _split_texts(Splitter(run.treebank), texts)


def _split_texts(splitter: Splitter, texts: list[tuple[str, list[str]]]) -> Treebank:
    treebank = treebank_of((name, *each) for name, lines in texts for each in splitter.sentences(lines))
    if not treebank.words:
        raise InputError(f"{', '.join(name for name, _ in texts) or 'the folder'}: no words; give some text")
    return treebank


def _atoms(words: list[str], first: np.ndarray, heads: np.ndarray, tags: np.ndarray, labels: list[str]) -> Atoms:
    return tree_atoms(words, first, heads, **{"tag": tags, "class": codes(labels)})


def _too_long(sentence: Sentence, cause: str) -> InputError:
    return InputError(f"{sentence.file}:{sentence.line}: the sentence is {cause}; split it")


def _commonest_labels(tags: np.ndarray, samples: np.ndarray, labels: list[str]) -> list[str]:
    """For each class of a chain's grammar, in order, the label that its words most often have in tagged.conllu."""
    names, numbers = number_values(labels)
    classes = number_classes(tags, samples)[1]
    together = np.zeros((classes.max() + 1, len(names)), int)
    np.add.at(together, (classes, numbers), 1)
    return [names[number] for number in together.argmax(1)]
