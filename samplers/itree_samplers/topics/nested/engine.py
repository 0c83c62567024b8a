"""The nested HDP as a `TopicEngine`."""

from dataclasses import dataclass, field, replace

import numpy as np
from sklearn.preprocessing import normalize

from itree.data.corpus import sample_of
from itree.store.checkpoints import Checkpoint, TraceRow
from itree.store.files import Arrays
from itree.store.ranges import check_rules
from itree.topics.centres import Centres
from itree.topics.engine import NO_CATEGORY, TopicResult, TrainingCounts
from itree.topics.start.sample import Sample
from itree.topics.start.search import NO_SUBJECTS, shows_subjects
from itree.training.seeds import chain_seed
from itree_samplers.engine import Sampler, SamplerState, generator_array, restore_generator
from itree_samplers.metropolis import Acceptance
from itree_samplers.stored import check_nested
from itree_samplers.topics.forests import large_nodes, one_topic, read_forest, weighed_forest
from itree_samplers.topics.nested import sampler, start
from itree_samplers.topics.nested.inference import NestedInference
from itree_samplers.topics.nested.moves import FLAT_MOVES, MOVES, ForestMoves
from itree_samplers.topics.nested.nodes import NODE, UNASSIGNED, Nodes, lineage
from itree_samplers.topics.nested.sampler import Placement, Seeded, State, Sweeper
from itree_samplers.topics.settings import MAX_DEPTH, Settings
from itree_samplers.topics.tokens import as_tokens, token_count, word_distributions


@dataclass
class NestedState(SamplerState):
    """Until the first step `sample` is a `State`, and then a `Sweeper`."""

    words: np.ndarray | None  # the counts by word and node of a `State`
    centres: Centres | None  # after the last sweep


@dataclass(frozen=True)
class NestedEngine(Sampler):
    settings: Settings
    placement: Placement = field(default_factory=Placement)
    name, takes_leaves = "itree-topics", True

    def init(self, data: TrainingCounts, seed: int, chain: int) -> NestedState:
        """If the start's sample is not the whole corpus, the first sweep gives each token a node in turn."""
        seed, sample = chain_seed(seed, chain), Sample.of(self.settings, data)
        found = start.search(self.settings, sample, data, seed)
        seeded = start.seed_documents(found, data.seeds, sample, self.settings) if data.seeds else None
        rng, length, tokens = np.random.default_rng(seed), token_count(data.counts), as_tokens(sample.counts)
        first = start.first_state(tokens, found.leaf, found.parents, self.settings, rng, seeded)
        words = sampler.word_counts(tokens, first)
        if len(first.z) < length:
            first = replace(first, z=np.full(length, UNASSIGNED, NODE))
        return NestedState(data, first, rng, 0, words, None)

    def step(self, state: NestedState, done: int) -> TraceRow:
        settings, sweeper, rng, acceptance = self.settings, self._sweeper(state), state.rng, Acceptance()
        length = len(sweeper.tokens.word)
        is_due = (done + 1) % -(-length // settings.tokens_a_round) == 0 and done
        # These moves would take a codebook's tokens along.
        if is_due and length <= settings.most_moved_tokens and not sweeper.weights.seeded:
            moves = ForestMoves(sweeper.tokens, settings, rng)
            sweeper.load(moves.run(sweeper.state(), settings.proposals, acceptance))
        weights = sweeper.sweep(rng).weights
        sizes = sweeper.usage.stopped.totals(len(weights.nodes.parent)) + 1e-9
        is_last = self.finished(state, done + 1)
        state.centres = self._centres(state.data, sweeper) if is_last else None
        return {
            "log_joint": sweeper.log_joint(),
            "topics": len(sizes) - 1,
            "large_topics": len(large_nodes(sizes, settings, background=len(sizes) > 1)),
            "alpha": weights.alpha,
            "gamma": weights.gamma,
            **acceptance.rates(MOVES if settings.depth > 1 else FLAT_MOVES),
        }

    def _sweeper(self, state: NestedState) -> Sweeper:
        if isinstance(state.sample, State):
            sweeper = Sweeper(as_tokens(state.data.counts), self.settings, self.placement)
            state.sample = sweeper.load(state.sample, state.words)
        return state.sample

    def _centres(self, data: TrainingCounts, sweeper: Sweeper) -> Centres:
        sample, state, start = Sample.of(self.settings, data), sweeper.state(), sweeper.tokens.start
        rows = sample_of(len(start) - 1, self.settings.most_documents)
        z = np.concatenate([state.z[start[row] : start[row + 1]] for row in rows])
        tokens = as_tokens(sample.counts).by_document(z, len(state.nodes.parent))
        # Categories with examples were drawn mostly by the embeddings.
        has_examples = data.seeds and data.seeds.example_embeddings is not None and len(data.seeds.example_categories)
        word_weight = self.settings.category_word_weight if has_examples else 1.0
        return Centres.of(sample, normalize(tokens, "l1").toarray(), word_weight)

    def token_nodes(self, state: NestedState) -> np.ndarray:
        return self._sweeper(state).state().z

    def document_nodes(self, state: NestedState) -> np.ndarray:
        """The leaf that has most of each document's tokens, or if none has any, the parent that has."""
        sweeper = self._sweeper(state)
        sample = sweeper.state()
        parent = sample.nodes.parent
        weight = np.where(np.isin(np.arange(len(parent)), parent), 1e-6, 1)
        weight[0] = 1e-12
        return (sweeper.tokens.by_document(sample.z, len(parent)) * weight).argmax(1)

    def arrays(self, state: NestedState) -> Arrays:
        live = isinstance(state.sample, Sweeper)
        sample, words = (state.sample.state(), state.sample.words()) if live else (state.sample, state.words)
        return sample.nodes._asdict() | {
            "z": sample.z,
            **{name: np.array(getattr(sample, name)) for name in ("depth", "alpha", "gamma")},
            "word_node": words,
            "burn_in": np.array(state.burn_in),
            **(state.centres._asdict() if state.centres else {}),
            **{f"seeded.{name}": array for name, array in (sample.seeded._asdict() if sample.seeded else {}).items()},
            "rng": generator_array(state.rng),
        }

    def restore(self, data: TrainingCounts, seed: int, chain: int, arrays: Arrays) -> NestedState:
        sample, length, burn_in = _stored_sample(arrays), token_count(data.counts), int(arrays["burn_in"])
        # Formats 1 and 2 had a search of their own, in the burn-in. One that was stopped early is given up.
        if burn_in and (sample.depth != self.settings.depth or len(sample.z) < length):
            return replace(self.init(data, seed, chain), burn_in=burn_in)
        check_rules(len(sample.z) == length, arrays["word_node"].shape[0] == len(data.vocabulary))
        rng = restore_generator(arrays["rng"])
        return NestedState(data, sample, rng, burn_in, arrays["word_node"], _stored_centres(arrays))

    def result(self, data: TrainingCounts, checkpoint: Checkpoint) -> TopicResult:
        arrays, infer = checkpoint.arrays, self.inference(checkpoint)
        word_node, parent = arrays["word_node"], arrays["parent"]
        seeded, has_background = _stored_sample(arrays).seeded, len(parent) > 1
        kept = seeded.node.tolist() if seeded else []
        forest, nodes = read_forest(word_node, parent, data.vocabulary, self.settings, has_background, kept)
        if infer.centres:
            sample = Sample.of(self.settings, data)
            weights = normalize(infer(sample.counts, nodes, sample.embeddings), "l1")
            # Even on noise, a sample holds passing topics.
            if kept or self.settings.initial_topics or shows_subjects(self.settings, sample, weights.argmax(1)):
                forest, nodes = weighed_forest(forest, nodes, weights.mean(0))
            else:
                forest, nodes = one_topic(forest, nodes, int(weights.mean(0).argmax()))
        metrics = {
            "log_joint": checkpoint.trace[-1]["log_joint"],
            "warnings": [NO_SUBJECTS] if len(forest) == 1 and not kept else [],
        }
        if seeded is None:
            return TopicResult(forest, nodes, metrics)
        # A node that has grown under a category's is that category's too.
        under = lineage(infer.nodes)[np.ix_(nodes, kept)]
        categories = np.where(under.any(1), seeded.category[under.argmax(1)], NO_CATEGORY)
        return TopicResult(forest, nodes, metrics, categories=categories)

    def inference(self, checkpoint: Checkpoint) -> NestedInference:
        arrays, settings = checkpoint.arrays, self.settings
        sample, phi = _stored_sample(arrays), word_distributions(arrays["word_node"], settings.eta)
        priors, centres = sampler.priors(sample, settings), _stored_centres(arrays)
        return NestedInference(np.ascontiguousarray(phi, np.float32), sample.nodes, priors, settings, centres)


def _stored_centres(arrays: Arrays) -> Centres | None:
    return Centres(*(arrays[name] for name in Centres._fields)) if "by_word" in arrays else None


def _stored_sample(arrays: Arrays) -> State:
    check_nested(arrays, MAX_DEPTH, UNASSIGNED)
    nodes, z = Nodes(*(arrays[name] for name in Nodes._fields)), arrays["z"]
    state = State(
        z.astype(NODE, copy=False), nodes, int(arrays["depth"]), float(arrays["alpha"]), float(arrays["gamma"])
    )
    if "seeded.node" in arrays:
        state.seeded = Seeded(*(arrays[f"seeded.{name}"] for name in Seeded._fields))
    return state
