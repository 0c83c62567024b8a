const spellings = entries.map(([text]) => fold(text));

// What was typed; or if that is nothing here, the same without the punctuation around it. Signs are words too.
function classQuery() {
  const typed = asked("q").trim().normalize(), wanted = fold(typed);
  const unquoted = typed.replace(/^["'“‘«„](.+)["'”’»“]$/su, "$1");
  const isKnown = (text) => spellings.includes(text) || classesNamed(text).length > 0;
  if (isKnown(wanted)) return typed;
  return isKnown(fold(unquoted)) ? unquoted : typed.replace(/^[\p{P}\s]+|[\p{P}\s]+$/gu, "") || typed;
}

// The word as it was typed, then in another case, then words that start with it, and then those that hold it.
function lookUp(query) {
  const wanted = fold(query);
  const rank = (at) => [entries[at][0] === query, spellings[at] === wanted, spellings[at].startsWith(wanted), true].indexOf(true);
  const found = wanted ? [...entries.keys()].filter((at) => spellings[at].includes(wanted)) : [];
  return found.sort((a, b) => rank(a) - rank(b)).map((at) => entries[at]);
}

// The class with this label, and every class that has words with this gold tag, those with the most first.
function classesNamed(wanted) {
  const found = new Map(classes.filter((each) => fold(each.label) === wanted).map((each) => [each, { each }]));
  for (const [tag, total, sizes] of data.tags.filter(([name]) => fold(name) === wanted)) {
    for (const [label, size] of sizes) {
      const each = byLabel.get(label);
      if (each && !found.has(each)) found.set(each, { each, tag, size, total });
    }
  }
  return [...found.values()];
}
