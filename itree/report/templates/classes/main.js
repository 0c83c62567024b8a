const EXAMPLES = 3;
const entriesOf = Map.groupBy(entries, ([, label]) => label);

function drawClass(each, found) {
  const of = (total) => (size) => `${count(size)} (${percent(size / total)})`, ofWords = of(each.size);
  const perWord = (size) => `${count(size)} (${(100 * size / each.size).toFixed(1)} per 100 words)`;
  const candidates = [...found.filter(([, label]) => label === each.label).slice(0, 1), ...entriesOf.get(each.label) ?? []];
  const examples = [...new Set(candidates)].filter((entry) => entry.length > 3).slice(0, EXAMPLES);
  const traits = Object.entries(each.apart).filter(([, values]) => values.length);
  showDetail(each.label, view.has("class") && `Class ${each.label}: ${commonest(each, 3).join(" ")}`,
    view.has("class") && each.label !== asked("class") && warning("This page has no class ", word(asked("class"))),
    make("h3", {}, "Class ", word(each.label)),
    quiet(`${count(each.size)} words, ${count(each.types)} of them distinct`,
      each.support !== null && ` · support: ${percent(each.support)} likely to recur under a new seed`),
    make("div", { className: "columns" }, traits.map(([name, values]) => part(`${name}, against the rest of ${each.tag}`, bars(values, ofWords)))),
    each.frames.length > 0 && make("div", { className: "columns" },
      part("Frames: what it takes", bars(each.frames, ofWords)), part("Lemmas", bars(each.lemmas, ofWords))),
    part("Examples", examples.length ? examples.map(drawTree) : quiet("The page has no room for one. See the run's tagged.conllu.")),
    make("div", { className: "columns" },
      part("Words", bars(each.words, ofWords)),
      roving(make("div", {},
        part("Heads", bars(each.heads, ofWords, link)),
        part("Left dependents", bars(each.left, perWord, link)),
        part("Right dependents", bars(each.right, perWord, link))), ".link"),
      part("Spelling of its distinct words", bars(each.spelling, of(each.types))),
      make("div", {}, Object.entries(each.gold).map(([column, tags]) => part(`Gold ${column}`, bars(tags, ofWords))))));
  centreTrees();
}

searchBox("search", "q", {}, () => asked("q").trim() && byId("list").querySelector("a.name")?.click());
drawFigures();
onNewWidth(() => [drawFigures, centreTrees].forEach((each) => each()));
start(() => {
  const query = classQuery(), found = lookUp(query);
  showQuery("search", "q");
  drawList(query, found);
  drawClass(selected(), found);
}, () => view.has("class") && "detail");
