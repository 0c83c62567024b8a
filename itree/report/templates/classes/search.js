// A row for each value of `kind` ("text" or "lemma") in each class, the commonest first.
function totals(kind) {
  const groups = Map.groupBy(entries, (entry) => `${entry.label}\n${entry[kind]}`).values();
  const rows = [...groups].map((own) => ({
    text: own[0][kind], folded: fold(own[0][kind]), label: own[0].label, size: own.reduce((sum, entry) => sum + entry.size, 0),
    frames: [...new Set(own.map((entry) => entry.frame))].filter(Boolean),
  }));
  return rows.sort((a, b) => b.size - a.size);
}
const forms = totals("text"), lemmas = totals("lemma");
const spellings = new Set([...forms, ...lemmas].map((row) => row.folded));

// What was typed; or if that is nothing here, the same without the punctuation around it. Signs are words too.
function classQuery() {
  const typed = asked("q").trim().normalize();
  const unquoted = typed.replace(/^["'“‘«„](.+)["'”’»“]$/su, "$1"), label = typed.replace(/^class\s+/iu, "");
  const isKnown = (text) => spellings.has(fold(text)) || classesNamed(fold(text)).length > 0;
  return [typed, unquoted, label].find(isKnown) ?? (typed.replace(/^[\p{P}\s]+|[\p{P}\s]+$/gu, "") || typed);
}

// The word as it was typed, then in another case, then words that start with it, and then those that hold it.
function lookUp(query) {
  const wanted = fold(query);
  const rank = (row) => [row.text === query, row.folded === wanted, row.folded.startsWith(wanted), true].indexOf(true);
  const found = wanted ? forms.filter((row) => row.folded.includes(wanted)) : [];
  return found.length || !/['’]/.test(wanted) ? found.sort((a, b) => rank(a) - rank(b)) : partsOf(wanted);
}

// A treebank has "don't" as "do" and "n't".
function partsOf(wanted) {
  const cuts = [...wanted].map((_, at) => [wanted.slice(0, at), wanted.slice(at)]).filter((parts) => parts.every((part) => spellings.has(part)));
  return forms.filter((row) => cuts.flat().includes(row.folded));
}

// The class with this label, and every class that has words with this gold tag, those with the most first.
function classesNamed(wanted) {
  const isNamed = (each) => [each.label, nameOf(each.label), each.tag].some((name) => name && fold(name) === wanted);
  const found = new Map(classes.filter((each) => fold(each.label) === wanted).map((each) => [each, { each }]));
  for (const [tag, total, sizes] of data.tags.filter(([name]) => fold(name) === wanted)) {
    for (const [label, size] of sizes) {
      const each = byLabel.get(label);
      if (each && !found.has(each)) found.set(each, { each, tag, size, total });
    }
  }
  return [...found.values(), ...classes.filter((each) => isNamed(each) && !found.has(each)).map((each) => ({ each }))];
}
