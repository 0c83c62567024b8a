"""Counts the patterns in annotated trees, and changes a parse where it has one that training never had."""

from libc.math cimport INFINITY

from arrays cimport cnp, floats, int64_t, int64s, intp, zeros

cnp.import_array()

# A rule has a context and an outcome, as in parsing/rules.py.
cdef enum:
    TAG_OF_RELATION, RELATION_OF_TAG, PLACE_OF_RELATION, LEMMA_OF_TAG, LEMMA_OF_RELATION
    CHILD_OF_RELATION, CHILD_OF_TAG_AND_RELATION, KIND_OF_RELATION, TWIN_OF_RELATION

cdef enum:
    LEFT, RIGHT, ROOT, CROSSES, IS_CROSSED

cdef struct Sentence:
    intp length, relations
    int64_t *head  # from 0, and −1 for a root
    int64_t *relation
    int64_t *base  # of each relation: itself without its subtype
    int64_t *kind
    int64_t *tag  # of each kind
    int64_t *lemma
    int64_t *first_cell  # of each rule
    int64_t *outcomes  # how many each rule has
    float *cells  # penalties; or counts, if `is_counting`
    bint is_counting
    float *blame  # (length,) the penalties that each word has a part in


cdef Sentence view(table, bint is_counting):
    cdef Sentence s
    s.base, s.first_cell, s.outcomes, s.cells = int64s(table.base), int64s(table.first_cell), int64s(table.outcomes), floats(table.cells)
    s.tag, s.relations, s.is_counting = int64s(table.tag), s.outcomes[<intp> CHILD_OF_RELATION], is_counting
    return s


cdef inline float note(Sentence *s, intp rule, intp context, intp outcome, intp word) noexcept nogil:
    cdef float *cell = s.cells + s.first_cell[rule] + context * s.outcomes[rule] + outcome
    if s.is_counting:
        cell[0] += 1
    s.blame[word] += cell[0]
    return cell[0]


cdef inline bint is_below(const Sentence *s, intp word, intp ancestor) noexcept nogil:
    while word >= 0 and word != ancestor:
        word = s.head[word]
    return word == ancestor


cdef void find_crossings(const Sentence *s, int64_t *marks) noexcept nogil:
    """A word *crosses* if one between it and its head is not below that head. That one is crossed, if its own head lies outside."""
    cdef intp word, between, low, high
    for word in range(s.length):
        marks[word] = 0
    for word in range(s.length):
        low, high = min(word, s.head[word]), max(word, s.head[word])
        for between in range(low + 1, high if low >= 0 else 0):
            if not low <= s.head[between] <= high and not is_below(s, between, s.head[word]):
                marks[word] |= 1
                marks[between] |= 2


cdef float penalty(Sentence *s, const int64_t *crossings, int64_t *elder, int64_t *youngest) noexcept nogil:
    """Σ over the sentence's patterns. `elder` and `youngest` are for linking each word to its siblings."""
    cdef intp word, head, own, tag, other
    cdef float total = 0
    for word in range(s.length):
        s.blame[word], youngest[word] = 0, -1
    for word in range(s.length):
        head, own, tag = s.head[word], s.base[s.relation[word]], s.tag[s.kind[word]]
        total += note(s, TAG_OF_RELATION, own, tag, word) + note(s, RELATION_OF_TAG, tag, own, word)
        total += note(s, KIND_OF_RELATION, own, s.kind[word], word)
        total += note(s, LEMMA_OF_TAG, tag, s.lemma[word], word) + note(s, LEMMA_OF_RELATION, own, s.lemma[word], word)
        total += note(s, PLACE_OF_RELATION, own, ROOT if head < 0 else RIGHT if head < word else LEFT, word)
        if crossings[word] & 1:
            total += note(s, PLACE_OF_RELATION, own, CROSSES, word)
        if crossings[word] & 2:
            total += note(s, PLACE_OF_RELATION, own, IS_CROSSED, word)
        if head >= 0:
            total += note(s, CHILD_OF_RELATION, s.base[s.relation[head]], own, word)
            total += note(s, CHILD_OF_TAG_AND_RELATION, s.tag[s.kind[head]] * s.relations + s.base[s.relation[head]], own, word)
            other = elder[word] = youngest[head]
            youngest[head] = word
            while other >= 0:
                if s.base[s.relation[other]] == own:
                    total += note(s, TWIN_OF_RELATION, s.relation[word], s.relation[other], word)
                    total += note(s, TWIN_OF_RELATION, s.relation[other], s.relation[word], other)
                other = elder[other]
    return total


cdef struct Scratch:
    int64_t *crossings
    int64_t *elder
    int64_t *youngest
    float *at_stake  # the penalties of each word and its children


cdef Scratch new_scratch(list owner, Sentence *s, intp words):
    s.blame = <float *> zeros(owner, words, sizeof(float))
    cdef int64_t *block = <int64_t *> zeros(owner, 3 * words, sizeof(int64_t))
    return Scratch(block, block + words, block + 2 * words, <float *> zeros(owner, words, sizeof(float)))


def count_patterns(table, starts, head, relation, kind, lemma):
    """Add each pattern of these sentences to `table.cells`."""
    cdef list owner = []
    cdef Sentence s = view(table, True)
    cdef Scratch work = new_scratch(owner, &s, len(head))
    cdef intp start, stop
    for start, stop in zip(starts, starts[1:]):
        s.length, s.head, s.relation = stop - start, int64s(head) + start, int64s(relation) + start
        s.kind, s.lemma = int64s(kind) + start, int64s(lemma) + start
        find_crossings(&s, work.crossings)
        penalty(&s, work.crossings, work.elder, work.youngest)


cdef struct Options:  # rows of one sentence; an index is a word's choice among its candidates
    intp analyses, heads, relations
    int64_t *kinds
    int64_t *lemmas
    int64_t *head_values
    float *analysis_scores
    float *head_scores
    float *relation_scores
    int64_t *analysis
    int64_t *head

cdef struct Change:
    float gain
    intp word, analysis, head, relation


def repair(table, starts, options, analysis, head, relation):
    """Raise Σ_words (score of analysis + of head + of relation) − penalties, by changing one word at a time.

    The three choices are changed in place. Only words that have a part in a penalty are tried, and their heads.
    """
    cdef list owner = []
    cdef Sentence s = view(table, False)
    cdef intp words = len(head), start, number
    cdef Scratch work = new_scratch(owner, &s, words)
    cdef int64_t *bounds = int64s(starts)
    cdef int64_t *relations = int64s(relation)
    cdef Options every = Options(
        options.kinds.shape[1], options.heads.shape[1], options.relation_scores.shape[1],
        int64s(options.kinds), int64s(options.lemmas), int64s(options.heads), floats(options.analysis_scores),
        floats(options.head_scores), floats(options.relation_scores), int64s(analysis), int64s(head),
    )
    cdef Options own = every
    s.head = <int64_t *> zeros(owner, 3 * words, sizeof(int64_t))
    s.kind, s.lemma = s.head + words, s.head + 2 * words
    cdef intp sentences = len(starts) - 1
    with nogil:
        for number in range(sentences):
            start = bounds[number]
            s.length, s.relation = bounds[number + 1] - start, relations + start
            own.kinds, own.lemmas = every.kinds + start * every.analyses, every.lemmas + start * every.analyses
            own.analysis_scores, own.analysis = every.analysis_scores + start * every.analyses, every.analysis + start
            own.head_values, own.head_scores = every.head_values + start * every.heads, every.head_scores + start * every.heads
            own.relation_scores, own.head = every.relation_scores + start * every.relations, every.head + start
            repair_sentence(&s, &own, &work)


cdef inline float choose(Sentence *s, Options *o, intp word, intp analysis, intp head, intp relation) noexcept nogil:
    """Returns the choice's score."""
    s.kind[word], s.lemma[word] = o.kinds[word * o.analyses + analysis], o.lemmas[word * o.analyses + analysis]
    s.head[word], s.relation[word] = o.head_values[word * o.heads + head] - 1, relation
    return o.analysis_scores[word * o.analyses + analysis] + o.head_scores[word * o.heads + head] + o.relation_scores[word * o.relations + relation]


cdef void repair_sentence(Sentence *s, Options *o, Scratch *work) noexcept nogil:
    cdef intp word
    cdef float total
    cdef Change best
    for word in range(s.length):
        choose(s, o, word, o.analysis[word], o.head[word], s.relation[word])
    while True:
        find_crossings(s, work.crossings)
        total, best.gain, best.word = penalty(s, work.crossings, work.elder, work.youngest), 1e-3, -1
        for word in range(s.length):
            work.at_stake[word] = s.blame[word]
        for word in range(s.length):
            if s.head[word] >= 0:
                work.at_stake[s.head[word]] += s.blame[word]
        for word in range(s.length):
            if work.at_stake[word] > best.gain:
                try_word(s, o, work, word, total, &best)
        if best.word < 0:
            return
        o.analysis[best.word], o.head[best.word] = best.analysis, best.head
        choose(s, o, best.word, best.analysis, best.head, best.relation)


cdef void try_word(Sentence *s, Options *o, Scratch *work, intp word, float total, Change *best) noexcept nogil:
    """The root stays the root."""
    cdef intp old_relation = s.relation[word], old_head = s.head[word], analysis, head, relation, new_head
    cdef float before = choose(s, o, word, o.analysis[word], o.head[word], old_relation) - total, gain
    cdef bint are_crossings_known
    for head in range(o.heads):
        s.head[word], new_head, are_crossings_known = old_head, o.head_values[word * o.heads + head] - 1, False
        if o.head_scores[word * o.heads + head] == -INFINITY or (new_head < 0) != (old_head < 0) or is_below(s, new_head, word):
            continue
        for analysis in range(o.analyses):
            for relation in range(o.relations):
                gain = choose(s, o, word, analysis, head, relation) - before
                if gain - total + work.at_stake[word] > best.gain:
                    if not are_crossings_known:
                        find_crossings(s, work.crossings)
                        are_crossings_known = True
                    gain -= penalty(s, work.crossings, work.elder, work.youngest)
                    if gain > best.gain:
                        best[0] = Change(gain, word, analysis, head, relation)
    choose(s, o, word, o.analysis[word], o.head[word], old_relation)
