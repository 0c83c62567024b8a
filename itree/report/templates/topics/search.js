const topWords = (topic) => topic.words.map(([text]) => text);
const shownWords = (topic) => [...new Set([...topic.summary, ...topWords(topic), ...topic.distinctive])];
const namesAndWords = (topic) => [nameOf(topic), ...shownWords(topic)];
const isWhole = (text, term) => fold(text) === term || fold(text).split(/[^\p{L}\p{M}\p{N}]+/u).includes(term);

// The ways to find a term, the best first: where to look in a topic, and what counts as a match.
const WAYS = [
  [(topic) => [String(topic.id), ...namesAndWords(topic)], isWhole],
  [(topic) => topic.telling, (text, term) => text === term],
  [namesAndWords, (text, term) => fold(text).startsWith(term)],
  [namesAndWords, (text, term) => fold(text).includes(term)],
];

// For each topic that has the term in the best way that any has it: the word, and how early it stands there.
function findTerm(term) {
  for (const [wordsIn, matches] of WAYS) {
    const found = topics.map((topic) => {
      const own = wordsIn(topic), rank = own.findIndex((text) => matches(text, term));
      return { topic, rank, text: own[rank], isWhole: rank >= 0 && isWhole(own[rank], term) };
    }).filter(({ rank }) => rank >= 0);
    if (found.length) return found;
  }
  return [];
}

// `hits` are the topics that have the most terms, the best first, each with the words that matched.
function searchTopics(query) {
  const wanted = terms(query, (piece) => topics.some((topic) => shownWords(topic).some((text) => fold(text) === piece)));
  const byTopic = [...Map.groupBy(wanted.flatMap(findTerm), ({ topic }) => topic)];
  const matched = Math.max(0, ...byTopic.map(([, found]) => found.length));
  const lateness = (found) => found.reduce((sum, { rank }) => sum + rank, 0);
  const best = byTopic.filter(([, found]) => found.length === matched)
    .sort(([a, ofA], [b, ofB]) => lateness(ofA) - lateness(ofB) || b.total - a.total);
  const areWhole = best.every(([, found]) => found.some((each) => each.isWhole));
  return { wanted: wanted.length, matched, areWhole, hits: new Map(best.map(([topic, found]) => [topic, found.map(({ text }) => text)])) };
}
