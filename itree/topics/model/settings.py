"""The model's priors. An engine's settings extend them, so a run records them."""

import math
from dataclasses import dataclass

from itree.errors import check_number

MAX_DEPTH, MAX_LEAVES = 20, 1000
_USUAL_CONCENTRATION = 20.0


@dataclass(frozen=True, kw_only=True)
class ModelSettings:
    document_embeddings: str | None = None
    depth: int | None = None
    leaves: int | None = None
    concentration: float = _USUAL_CONCENTRATION
    gamma: float = 2.0  # of the sticks that leaves follow down the tree
    alpha: float = 3.0  # b: the most prior weight of a document's other topics, in words
    eta: float = 0.05  # the pseudo-count of each word in a node

    # The rest are parts of the model, not options.
    mixed_languages: bool = False
    most_documents: int = 20_000  # that the tree depends on; a larger corpus counts for no more
    usual_precision: float = 24.0  # κ, of a place around its leaf's vector
    usual_noise: float = 0.045  # documents that lie closer to their places than real texts do have a higher κ,
    most_clearness: float = 3.0  # by at most this factor
    effective_dimensions: float = 25.0  # m: the places' likelihood is raised to the power m / D
    usual_leaf_concentration: float = 0.1  # of the stick that documents choose a leaf by
    height_step: float = 0.35  # λ: the share of the variance still to come, that one step down uses
    spread_range: tuple[float, float] = (0.3, 1.2)  # of B, the variance from the top to a leaf
    top_variance: float = 1.0
    widest: int = 20
    own_words: float = 5.0  # a: the prior weight of a document's own leaf, in words
    other_share: float = 0.05  # b, for each word of a short document
    inherited: float = 0.35  # of the words that reach a node, the share that goes on up to its parent
    background: float = 0.45  # of all words
    example_copies: int = 10  # the documents that one of a codebook's examples counts for
    first_heat: float = 2.5  # an engine starts at this multiple of κ, where leaves divide easily

    def check_model(self) -> None:
        check_number("depth", self.depth, 1, MAX_DEPTH, whole=True)
        check_number("leaves", self.leaves, 1, MAX_LEAVES, whole=True)
        check_number("concentration", self.concentration, 1e-3, 10**6)
        # The kernels trust these, and a stored run may hold anything.
        for names, low, high in (
            ("gamma alpha eta usual_precision usual_noise effective_dimensions top_variance", 1e-6, 10**6),
            ("usual_leaf_concentration own_words other_share most_clearness first_heat", 1e-6, 10**6),
            ("height_step inherited background", 1e-6, 1 - 1e-6),
        ):
            for name in names.split():
                check_number(name, getattr(self, name), low, high)
        for name in ("most_documents", "widest", "example_copies"):
            check_number(name, getattr(self, name), 1, 10**6, whole=True)

    def precision(self, noise: float) -> float:
        """κ, for documents with this much noise. Four times the concentration gives about twice the leaves."""
        clearness = min(max(self.usual_noise / (noise + 1e-9), 1), self.most_clearness)
        return self.usual_precision * clearness * (self.concentration / _USUAL_CONCENTRATION) ** 0.4

    @property
    def leaf_concentration(self) -> float:
        return self.usual_leaf_concentration * self.concentration / _USUAL_CONCENTRATION

    @property
    def places_by_words(self) -> bool:
        """Words would sort several languages by language, where a model's embeddings need not."""
        return not self.mixed_languages or self.document_embeddings in (None, "none", "corpus", "english")

    @property
    def levels(self) -> int | None:
        return self.depth

    def width(self, observed: int) -> int:
        """The most children of a node. It gives way where the depth leaves too little room for what was asked for."""
        if self.levels == 1:
            return 2**16
        return max(self.widest, math.ceil((2 * max(observed, self.leaves or 0)) ** (1 / (self.depth or MAX_DEPTH))))
