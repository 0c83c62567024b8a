"""All that parses with one run, and the file in which a run with split tags keeps it."""

import hashlib
import logging
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Self

import numpy as np
from joblib import cpu_count

from itree._loglinear import scores
from itree.classes.lexicon import Entries, Lexicon
from itree.classes.loglinear import LogLinear
from itree.classes.result import TreeResult
from itree.classes.text_classes import TextClasses
from itree.errors import InputError
from itree.parsing.annotator import Annotator
from itree.parsing.arcs import ArcWeights, Association
from itree.parsing.calibration import Calibration
from itree.parsing.contractions import Contractions
from itree.parsing.drafting import Drafter
from itree.parsing.grammar import Grammar
from itree.parsing.lemmas import Edit, Lemmatiser
from itree.parsing.model import GenerativeModel
from itree.parsing.morphology import Analyser, Analyses
from itree.parsing.relations import Relations
from itree.parsing.rescoring import Rescorer
from itree.parsing.revision import Reviser, Revision
from itree.parsing.rules import Rules
from itree.parsing.splitter import Splitter
from itree.parsing.training import Trees
from itree.parsing.word_factors import HeadWords, TagContext
from itree.store.files import (
    PARSER,
    SAMPLES,
    TAGGED,
    TEXT_CLASSES,
    Arrays,
    reading_run_file,
    result_file,
    write_arrays,
)
from itree.store.objects import as_arrays, from_arrays

_PARTS = (
    *(Analyser, Analyses, Annotator, ArcWeights, Association, Calibration, Contractions, Drafter, Edit, Entries),
    *(GenerativeModel, Grammar, HeadWords, Lemmatiser, Lexicon, LogLinear, Relations, Rescorer, Reviser, Revision),
    *(Rules, Splitter, TagContext, TextClasses),
)
_MOST_THREADS = 3
_log = logging.getLogger(__name__)


class Pipeline:
    def __init__(self, run: TreeResult, unsplit: bool, generative: bool) -> None:
        pool = ThreadPoolExecutor(min(cpu_count(), _MOST_THREADS))
        try:
            splitter = pool.submit(Splitter, run.treebank)
            self.annotator = Annotator(Trees.of(run, unsplit), run.text, generative, pool)
            self.splitter = splitter.result()
        finally:
            pool.shutdown(cancel_futures=True)

    @classmethod
    def stored(cls, folder: Path) -> Self | None:
        arrays = _current_arrays(folder / PARSER, folder)
        with reading_run_file(folder / PARSER):
            return None if arrays is None else from_arrays(arrays, [cls, *_PARTS])


def store_parser(run: TreeResult, folder: Path, earlier: Path) -> None:
    """Into the `folder` that the run has just been written to. That of its `earlier` folder may still serve."""
    if not run.settings["split_tags"] or any(sentence.fault for sentence in run.sentences):
        return
    if _current_arrays(earlier / PARSER, folder):
        shutil.copyfile(earlier / PARSER, folder / PARSER)
        return
    _log.info("Estimating the parser.")
    try:
        pipeline = Pipeline(run, unsplit=False, generative=run.settings["preset"] == "paper")
    except (InputError, MemoryError) as error:  # its classes are still worth keeping
        _log.warning(f"The run has no parser: {error}.")
    else:
        arrays = as_arrays(pipeline)
        write_arrays(folder / PARSER, arrays | {"source": np.array(_digest(arrays, folder))}, compressed=True)


def _digest(parser: Arrays, folder: Path) -> str:
    """Of a parser, and of what it is made from: the run's trees, samples and text, and the code."""
    package, digest = Path(__file__).parent.parent, hashlib.sha256()
    code = sorted([*package.glob("parsing/*.py"), *package.glob("classes/*.py")])
    for path in (result_file(folder, TAGGED), result_file(folder, SAMPLES), *folder.glob(TEXT_CLASSES), *code):
        digest.update(path.read_bytes())
    for name, array in sorted(parser.items()):
        digest.update(f"{name} {array.dtype} {array.shape}".encode() + array.tobytes())
    # Compiled code differs between machines, so where it puts some features stands for it.
    probe = np.arange(6, dtype=np.int32).reshape(3, 2)
    digest.update(scores(np.arange(1025, dtype=np.float32), probe, probe % 2, 1).tobytes())
    return digest.hexdigest()


def _current_arrays(parser: Path, folder: Path) -> Arrays | None:
    """None if the file is missing, out of date, or not as it was written."""
    try:
        with reading_run_file(parser), parser.open("rb") as file, np.load(file, allow_pickle=False) as stored:
            arrays = dict(stored)
            return arrays if str(arrays.pop("source")) == _digest(arrays, folder) else None
    except (InputError, FileNotFoundError):
        return None
