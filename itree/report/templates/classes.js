const { classes, entries, lemmas } = data;
const EXAMPLES = 3, MOST_FOUND = 40;
const byLabel = new Map(classes.map((each) => [each.label, each]));
const entriesOf = Map.groupBy(entries, ([, label]) => label);
const spellings = entries.map(([text]) => fold(text));
const largest = Math.max(...classes.map((each) => each.size));
const commonest = (each, most) => each.words.slice(0, most).map(([text]) => text);
const selected = () => byLabel.get(asked("class")) ?? classes[0];

function link(label) {
  const each = byLabel.get(label);
  return each ? make("button", { className: "link", onclick: () => select({ class: label }) }, make("b", {}, word(label)), words(commonest(each, 2))) : word(label);
}

// The word as it was typed, then in another case, then words that start with it, and then those that hold it.
function lookUp(query) {
  const wanted = fold(query), rank = (at) => [entries[at][0] === query, spellings[at] === wanted, spellings[at].startsWith(wanted), true].indexOf(true);
  const found = wanted ? [...entries.keys()].filter((at) => spellings[at].includes(wanted)) : [];
  return found.sort((a, b) => rank(a) - rank(b)).map((at) => entries[at]);
}

function row(id, each, size, share, ...content) {
  return make("div", { className: `row${each === selected() ? " selected" : ""}` },
    make("button", { id, className: "name", disabled: !each, onclick: () => select({ class: each.label }) }, content),
    meter(share), make("span", { className: "size quiet" }, count(size)));
}

function drawList(query, found) {
  const wanted = fold(query), title = (text) => make("h4", {}, text);
  const tagged = (each) => Object.values(each.gold).flat().find(([tag, size]) => fold(tag) === wanted && size >= 0.1 * each.size);
  const named = classes.filter((each) => !wanted || [each.label, each.tag].some((name) => fold(name) === wanted) || tagged(each));
  const classRows = named.map((each) => row(`class-${each.label}`, each, each.size, each.size / largest,
    make("b", { className: "label" }, word(each.label)), words(commonest(each, 7)),
    wanted && tagged(each) ? make("span", { className: "flag" }, `${percent(tagged(each)[1] / each.size)} `, word(tagged(each)[0])) : null));
  const most = Math.max(...found.slice(0, MOST_FOUND).map(([, , size]) => size));
  const wordRows = found.slice(0, MOST_FOUND).map(([text, label, size], at) => row(`entry-${at}`, byLabel.get(label), size, size / most,
    word(text, fold(text) === wanted), make("span", { className: "quiet" }, "in class ", word(label), byLabel.has(label) && ["· ", words(commonest(byLabel.get(label), 3))])));
  const uses = lemmas.filter(([lemma]) => wanted && fold(lemma) === wanted);
  const lemmaRows = uses.map(([lemma, label, size, frames], at) => row(`lemma-${at}`, byLabel.get(label), size, size / uses[0][2],
    word(lemma, true), make("span", { className: "quiet" }, "in class ", word(label), "· takes ", word(frames))));
  const parts = [lemmaRows.length > 0 && [title("The lemma's subclasses"), lemmaRows], wordRows.length > 0 && [title("Words"), wordRows], classRows.length > 0 && [wanted ? title("Classes with this name or gold tag") : null, classRows]];
  byId("list").replaceChildren(...present(uses.length || (found.length && fold(found[0][0]) === wanted) ? parts : parts.reverse()));
  roving(byId("list"), ".name:enabled", document.querySelector(".row.selected .name"));
  byId("found").textContent = wanted ? `Found ${count(found.length)} words${found.length > MOST_FOUND ? `, of which ${MOST_FOUND} are shown,` : ""} and ${count(named.length)} classes.` : "";
}

function drawClass(each, found) {
  const of = (total) => (size) => `${count(size)} (${percent(size / total)})`, ofWords = of(each.size);
  const perWord = (size) => `${count(size)} (${(100 * size / each.size).toFixed(1)} per 100 words)`;
  const candidates = [...found.filter(([, label]) => label === each.label).slice(0, 1), ...entriesOf.get(each.label) ?? []];
  const examples = [...new Set(candidates)].filter((entry) => entry.length > 3).slice(0, EXAMPLES);
  const traits = Object.entries(each.apart).filter(([, values]) => values.length);
  showDetail(each.label,
    view.has("class") && each.label !== asked("class") && make("p", { className: "warning" }, "This page has no class ", word(asked("class"))),
    make("h3", {}, "Class ", word(each.label)),
    quiet(`${count(each.size)} words, ${count(each.types)} of them distinct`, each.support === null ? null : ` · support: ${percent(each.support)} likely to recur under a new seed`),
    make("div", { className: "columns" }, traits.map(([name, values]) => part(`${name}, against the rest of ${each.tag}`, bars(values, ofWords)))),
    each.frames.length > 0 && make("div", { className: "columns" }, part("Frames: what it takes", bars(each.frames, ofWords)), part("Lemmas", bars(each.lemmas, ofWords))),
    part("Examples", examples.map(drawTree)),
    make("div", { className: "columns" },
      part("Words", bars(each.words, ofWords)),
      roving(make("div", {}, part("Heads", bars(each.heads, ofWords, link)),
        part("Left dependents", bars(each.left, perWord, link)), part("Right dependents", bars(each.right, perWord, link))), ".link"),
      part("Spelling of its distinct words", bars(each.spelling, of(each.types))),
      make("div", {}, Object.entries(each.gold).map(([column, tags]) => part(`Gold ${column}`, bars(tags, ofWords))))));
}

searchBox("search", "q", {});
start(() => {
  const query = asked("q").trim().normalize(), found = lookUp(query);
  byId("search").value = asked("q");
  drawList(query, found);
  drawClass(selected(), found);
});
