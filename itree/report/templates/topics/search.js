const topWords = (topic) => topic.words.map(([text]) => text);
const shownWords = (topic) => [...new Set([...topic.summary, ...topWords(topic), ...topic.distinctive])];
const namesAndWords = (topic) => [nameOf(topic), ...shownWords(topic)];
const isWhole = (text, term) => fold(text) === term || fold(text).split(/[^\p{L}\p{M}\p{N}]+/u).includes(term);

function documentNamed(query) {
  const id = fold(query.trim());
  return id ? rows.find((row) => fold(row.id) === id) : undefined;
}

// The topic's share of the word's uses, with its subtopics; or 0 if the word is not telling there.
const usesIn = (topic, term) => (topic.uses[topic.telling.indexOf(term)] ?? 0) / 100;
const MOST_USES = 0.6, MANY_USES = 0.25;

// The ways to find a term, the best first: where to look in a topic, and what counts as a match.
const WAYS = [
  [(topic, term) => [String(topic.id), ...namesAndWords(topic), ...(usesIn(topic, term) >= MANY_USES ? [term] : [])], isWhole],
  [(topic) => topic.telling, (text, term) => text === term],
  [namesAndWords, (text, term) => fold(text).startsWith(term)],
  [namesAndWords, (text, term) => fold(text).includes(term)],
];

// An id or a name is best. Then comes the narrowest topic that has most of the word's uses, and then those with many.
function worth(topic, term) {
  if (String(topic.id) === term || isWhole(nameOf(topic), term)) return 2;
  return usesIn(topic, term) >= MOST_USES ? 1 + topic.level / 100 : usesIn(topic, term);
}

// For each topic that has the term in the best way that any has it: the word, and how early it stands there.
function findTerm(term) {
  for (const [wordsIn, matches] of WAYS) {
    const found = topics.map((topic) => {
      const own = wordsIn(topic, term), rank = own.findIndex((text) => matches(text, term));
      return { topic, rank, text: own[rank], isWhole: rank >= 0 && isWhole(own[rank], term), worth: worth(topic, term) };
    }).filter(({ rank }) => rank >= 0);
    if (found.length) return found;
  }
  return [];
}

// `hits` are the topics that have the most terms, the best first, each with the words that matched.
function searchTopics(query) {
  const isWord = (piece) => topics.some((topic) => shownWords(topic).some((text) => fold(text) === piece));
  const wanted = terms(query.replace(/^\s*topic\s+(?=\d+\s*$)/i, ""), isWord);
  const isDocument = documentNamed(query) && !topicNamed(query.trim()) && !isWord(fold(query.trim()));
  const byTopic = [...Map.groupBy(isDocument ? [] : wanted.flatMap(findTerm), ({ topic }) => topic)];
  const matched = Math.max(0, ...byTopic.map(([, found]) => found.length));
  const sum = (found, name) => found.reduce((total, each) => total + each[name], 0);
  const best = byTopic.filter(([, found]) => found.length === matched)
    .sort(([a, ofA], [b, ofB]) => sum(ofB, "worth") - sum(ofA, "worth") || sum(ofA, "rank") - sum(ofB, "rank") || b.total - a.total);
  const areWhole = best.every(([, found]) => found.some((each) => each.isWhole));
  return { wanted: wanted.length, matched, areWhole, hits: new Map(best.map(([topic, found]) => [topic, found.map(({ text }) => text)])) };
}
