// Every use of a word or a lemma, by class.
const FIRST_LINES = 8, FIRST_TREES = 1, TRAITS = 4, AROUND = 8;

const TRAIT_KINDS = {
  relation: (at) => relationOf(at),
  frame: (at) => entryOf(at).frame,
  form: (at) => fold(entryOf(at).text),
  head: (at) => (headOf(at) === null ? "none" : `${headOf(at) > at ? "later" : "earlier"} word of class ${nameOf(entryOf(headOf(at)).label)}`),
  "next word": (at) => (sentenceOf[at + 1] === sentenceOf[at] ? fold(entryOf(at + 1).text) : ""),
};

// For each kind of trait, the value that adds most to the divergence of these uses from the others.
function traitsOf(own, others) {
  const traits = Object.entries(TRAIT_KINDS).flatMap(([kind, valueOf]) => {
    const theirs = Map.groupBy(others, valueOf);
    const values = [...Map.groupBy(own, valueOf)].filter(([value, places]) => value && places.length > 1).map(([value, places]) => {
      const [here, elsewhere] = [places.length / own.length, (theirs.get(value)?.length ?? 0) / others.length];
      return { kind, value, here, elsewhere, gain: here * Math.log(here / (elsewhere + 0.02)) };
    });
    return values.sort((a, b) => b.gain - a.gain).slice(0, 1);
  });
  return traits.filter(({ gain }) => gain > 0.15).sort((a, b) => b.gain - a.gain).slice(0, TRAITS);
}

// A line of a concordance, which opens into its tree.
function useLine(at, isOpen) {
  const { start, length } = sentenceOf[at];
  const between = (from, to) => data.entry.slice(from, to).map((entry) => entries[entry].text).join(" ");
  const [from, to] = [Math.max(start, at - AROUND), Math.min(start + length, at + 1 + AROUND)];
  const line = make("details", { className: "use" }, make("summary", {}, from > start && "… ", word(between(from, at)), word(entryOf(at).text, true),
    word(between(at + 1, to)), to < start + length && "… ", make("span", { className: "quiet" }, word(relationOf(at)))));
  const addTree = () => line.children.length === 1 && line.append(drawTree(at));
  line.ontoggle = () => {
    addTree();
    centreTrees(line);
  };
  if (isOpen) addTree();
  line.open = isOpen;
  return line;
}

function drawUses(kind, text) {
  const places = placesWhere((entry) => fold(entry[kind]) === fold(text));
  const groups = [...Map.groupBy(places, (at) => entryOf(at).label)];
  groups.sort(([a, first], [b, second]) => (b === asked("class")) - (a === asked("class")) || second.length - first.length);
  const sections = groups.map(([label, own], number) => {
    const traits = groups.length > 1 ? traitsOf(own, places.filter((at) => entryOf(at).label !== label)) : [];
    const lines = asked("all") === label ? own : own.slice(0, FIRST_LINES);
    return make("section", { className: "uses", id: `uses-${number}` },
      make("p", {}, make("b", {}, `${count(own.length)} in class `), link(label)),
      traits.length > 0 && make("ul", { className: "traits" }, traits.map(({ kind: name, value, here, elsewhere }) =>
        make("li", {}, `${name}: `, word(value), make("span", { className: "quiet" }, `${percent(here)} here, ${percent(elsewhere)} of its other uses`)))),
      make("div", { className: "lines" }, lines.map((at, line) => useLine(at, line < FIRST_TREES))),
      lines.length < own.length && linkTo({ all: label }, null, `Show all ${count(own.length)}`));
  });
  showDetail(`${kind} ${text} ${asked("class")}`, `Uses of ${text}`, make("h3", {}, kind === "lemma" && "The lemma ", word(text)),
    quiet(`${count(places.length)} uses in ${groups.length === 1 ? "one class" : `${groups.length} classes`}`), sections);
}
