const { classes } = data;
const byLabel = new Map(classes.map((each) => [each.label, each]));
const commonest = (each, most) => each.words.slice(0, most).map(([text]) => text);
const selected = () => byLabel.get(asked("class")) ?? classes[0];
const isDoubtful = (each) => data.judged && !(each.support >= data.low);

const entries = data.entries.map(([text, label, size, lemma, frame]) => ({ text, label, size, lemma, frame }));
// A word of the sentences is its place among them all.
const entryOf = (at) => entries[data.entry[at]];
const relationOf = (at) => data.relations[data.relation[at]];
const headOf = (at) => (data.head[at] ? at + data.head[at] : null);
const sentenceOf = [];
for (const length of data.lengths) {
  const sentence = { start: sentenceOf.length, length };
  for (let at = 0; at < length; at += 1) sentenceOf.push(sentence);
}
const placesWhere = (test) => [...data.entry.keys()].filter((at) => test(entryOf(at)));

function link(label) {
  const each = byLabel.get(label);
  return each ? linkTo(classView(label), "detail", make("b", {}, word(nameOf(label))), words(commonest(each, 2))) : word(label);
}

const classView = (label, more = {}) => ({ class: label, word: "", lemma: "", all: "", ...more });
