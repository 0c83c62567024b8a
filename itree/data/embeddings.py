"""Documents' embeddings: our own, a sentence-transformers model's, or an array that the user computed."""

import json
import os
import re
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from itree.data.corpus import Corpus
from itree.data.corpus_embedding import CorpusEmbedding
from itree.data.english_vectors import embed_english
from itree.data.files import as_paths
from itree.errors import InputError, import_extra

ARRAY = "array"  # how a run records a source that it cannot use again
CORPUS, ENGLISH, NONE = "corpus", "english", "none"
_BATCH = 64
# These models' cards ask for a prefix, which they do not store.
_E5 = re.compile(r"\be5-(small|base|large)(?!.*instruct)")
_PROBE = "A model is known by what it makes of this sentence, and of 42 zebras."
_PROBED_DIMENSIONS, _PROBE_TOLERANCE = 16, 1e-3


def source_name(source: Any) -> str | None:
    """As a run records it."""
    if not isinstance(source, str | os.PathLike):
        return None if source is None else ARRAY
    if source in (CORPUS, ENGLISH, NONE):
        return str(source)
    path = Path(source)
    return (
        ARRAY
        if path.suffix.lower() in (".npy", ".npz") or path.is_file()
        else str(path.resolve() if path.is_dir() else source)
    )


def check_dimensions(embeddings: np.ndarray, dimensions: int) -> None:
    if embeddings.shape[1] != dimensions:
        raise InputError(
            f"the embeddings have {embeddings.shape[1]} dimensions, and the run's have {dimensions}; "
            "embed these documents as the training documents were"
        )


def load_model(name: str, option: str, choices: str, device: str = "cpu", revision: str | None = None) -> Any:
    if Path(name).is_absolute() and not Path(name).is_dir():
        raise InputError(f"{name}: no such folder; give {option} the folder that the model is in now")
    library = import_extra("sentence_transformers", "embeddings", f"{option} {name}, which is no file,")
    import_extra("transformers.utils.logging", "embeddings", option).disable_progress_bar()
    try:
        if Path(name).is_dir() and _has_own_code(Path(name)):
            raise ValueError("it has code of its own, which is never run")
        return library.SentenceTransformer(name, device=device, revision=revision, trust_remote_code=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot load {name!r} ({str(error).splitlines()[0]}); {option} takes {choices}") from None


def _has_own_code(folder: Path) -> bool:
    """Before version 6, sentence-transformers imports whatever a local folder names, even untrusted."""
    modules = json.loads((folder / "modules.json").read_bytes()) if (folder / "modules.json").exists() else []
    foreign = any(not str(module.get("type")).startswith("sentence_transformers.") for module in modules)
    return foreign or any(path.name != "train_script.py" for path in folder.rglob("*.py"))


def _revision(name: str) -> str | None:
    """The commit that a model from the hub was loaded from."""
    if Path(name).is_dir():
        return None
    hub = import_extra("huggingface_hub", "embeddings", "--document-embeddings")
    repositories = [name] if "/" in name else [f"sentence-transformers/{name}", name]
    cached = (
        hub.try_to_load_from_cache(each, file) for each in repositories for file in ("modules.json", "config.json")
    )
    return next((Path(path).parent.name for path in cached if isinstance(path, str)), None)


class Embedder:
    """Gives the blocks of one corpus their embeddings, in order. A row of zeros is a document with no text."""

    def __init__(self, source: Any, device: str = "cpu", identity: dict[str, Any] | None = None) -> None:
        """Given the `identity` of the model that a run was trained with, any other model is refused."""
        self.identity = identity
        self._source, self._done = "the embeddings" if isinstance(source, np.ndarray) else source, 0
        self._array: np.ndarray | None = None
        self._model: Any = None
        self._prefix = ""
        self._own: Callable[[list[str]], np.ndarray] | None = None  # an embedding that needs no model
        if isinstance(source, CorpusEmbedding):
            self._own = source.__call__
        elif isinstance(source, str) and source == ENGLISH:
            self._own = embed_english
        elif source_name(source) != ARRAY:
            self._load(os.fspath(source), device)
        elif isinstance(source, str) and source == ARRAY:
            raise InputError(
                "the run was trained with an array of embeddings; give these documents' with --document-embeddings"
            )
        else:
            self._array = self._checked(source)

    def _load(self, name: str, device: str) -> None:
        choices, trained = "a model's name or folder, or a .npy file", self.identity
        revision = trained["revision"] if trained and trained["name"] == Path(name).name else None
        self._model = load_model(name, "--document-embeddings", choices, device, revision)
        probe = np.resize(self._encoded([_PROBE])[0], _PROBED_DIMENSIONS).astype(float).round(5)
        if trained is None:
            self.identity = {"name": Path(name).name, "revision": _revision(name), "probe": probe.tolist()}
            self.identity["prefix"] = "query: " if _E5.search(name) else ""
        elif not np.allclose(probe, trained["probe"], atol=_PROBE_TOLERANCE):
            raise InputError(
                f"{name}: its weights are not those of the {trained['name']} that the run was trained with; "
                "give that model as --document-embeddings, or train again"
            )
        self._prefix = (self.identity or {}).get("prefix", "")

    def _checked(self, source: Any) -> np.ndarray:
        is_file = isinstance(source, str | os.PathLike)
        self._source = source if is_file else "the embeddings"
        try:
            array = np.lib.format.open_memmap(as_paths(source)[0], "r") if is_file else np.asarray(source)
        except InputError:
            raise
        except (ValueError, EOFError):
            array = np.zeros(0)
        if array.ndim != 2 or array.dtype.kind not in "fiu" or array.shape[1] < 2:
            raise InputError(f"{self._source}: not a matrix of numbers; save a row a document with numpy.save")
        return array

    def __call__(self, block: Corpus) -> np.ndarray:
        start, self._done = self._done, self._done + len(block)
        if self._own:
            return self._own([""] * len(block) if block.texts is None else block.texts)
        if self._array is None:
            if block.texts is None:
                raise InputError(f"{block.source}: counts have no text to embed; give --document-embeddings an array")
            return self._encoded(block.texts)
        self.check_length(max(self._done, len(self._array)))
        if not np.isfinite(rows := np.array(self._array[start : self._done], np.float32)).all():
            row = start + np.argmin(np.isfinite(rows).all(1)) + 1
            raise InputError(f"{self._source}: row {row:,} is not finite; give an empty document zeros")
        return rows

    @property
    def is_array(self) -> bool:
        return self._array is not None

    def check_length(self, documents: int) -> None:
        if self._array is not None and len(self._array) != documents:
            raise InputError(
                f"{self._source}: {len(self._array):,} rows, but {documents:,} documents were read; "
                "give a row for each, empty ones included"
            )

    def _encoded(self, texts: list[str]) -> np.ndarray:
        """A text that is longer than the model reads is cut into even pieces, whose embeddings are averaged."""
        model = self._model
        cut = [(at, piece) for at, text in enumerate(texts) if text.strip() for piece in self._pieces(str(text))]
        owners, pieces = [at for at, _ in cut], [self._prefix + piece for _, piece in cut]
        vectors = model.encode(pieces or [""], batch_size=_BATCH, show_progress_bar=False, normalize_embeddings=True)
        np.add.at(result := np.zeros((len(texts), vectors.shape[1]), np.float32), owners, vectors[: len(owners)])
        return result / np.linalg.norm(result, axis=1, keepdims=True).clip(min=1e-12)

    def _pieces(self, text: str) -> list[str]:
        if not callable(self._model.tokenizer):  # a static model reads a text of any length
            return [text]
        options = {"add_special_tokens": False, "verbose": False, "return_offsets_mapping": True}
        starts = [start for start, _ in self._model.tokenizer(text, **options)["offset_mapping"]]
        room = int(0.85 * (self._model.max_seq_length or 256))  # a word that is cut may give a few more tokens
        count = -(-len(starts) // room)
        cuts = [0, *(starts[n * len(starts) // count] for n in range(1, count)), len(text)]
        return [text[start:end] for start, end in pairwise(cuts)]
