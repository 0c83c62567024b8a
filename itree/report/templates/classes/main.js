const EXAMPLES = 3;
const EXAMPLE_LENGTH = 8;

// For each of the class's commonest words, a short sentence in which it has the class's usual head.
function examplesOf(each) {
  const texts = commonest(each, EXAMPLES), headLabel = (at) => (headOf(at) === null ? "root" : entryOf(headOf(at)).label);
  const cost = (at) => Math.abs(sentenceOf[at].length - EXAMPLE_LENGTH) + EXAMPLE_LENGTH * (headLabel(at) !== each.heads[0][0]);
  const places = Map.groupBy(placesWhere(({ label, text }) => label === each.label && texts.includes(text)), (at) => entryOf(at).text);
  return texts.filter((text) => places.has(text)).map((text) => places.get(text).reduce((best, at) => (cost(at) < cost(best) ? at : best)));
}

function drawClass(each) {
  const of = (total) => (size) => `${count(size)} (${percent(size / total)})`, ofWords = of(each.size);
  const perWord = (size) => `${count(size)} (${(100 * size / each.size).toFixed(1)} per 100 words)`;
  const examples = examplesOf(each), wordLink = (text) => linkTo(classView(each.label, { word: text }), "detail", word(text));
  const traits = Object.entries(each.apart).filter(([, values]) => values.length);
  showDetail(each.label, view.has("class") && `Class ${each.label}: ${commonest(each, 3).join(" ")}`,
    view.has("class") && each.label !== asked("class") && warning("This page has no class ", word(asked("class"))),
    make("h3", {}, "Class ", word(nameOf(each.label))),
    quiet(`${count(each.size)} words, ${count(each.types)} of them distinct`,
      data.judged && (each.support === null ? " · too small to judge" : ` · support: ${percent(each.support)} likely to recur under a new seed`)),
    editForm(each),
    make("div", { className: "columns" }, traits.map(([name, values]) => part(`${name}, against the rest of ${each.tag}`, bars(values, ofWords)))),
    each.frames.length > 0 && make("div", { className: "columns" },
      part("Frames: what it takes", bars(each.frames, ofWords)), part("Lemmas", bars(each.lemmas, ofWords))),
    part("Examples", examples.length ? examples.map(drawTree) : quiet("The page has no room for one. See the run's tagged.conllu.")),
    make("div", { className: "columns" },
      roving(part("Words", bars(each.words, ofWords, wordLink)), ".link"),
      roving(make("div", {},
        part("Heads", bars(each.heads, ofWords, link)),
        part("Left dependents", bars(each.left, perWord, link)),
        part("Right dependents", bars(each.right, perWord, link))), ".link"),
      part("Spelling of its distinct words", bars(each.spelling, of(each.types))),
      make("div", {}, Object.entries(each.gold).map(([column, tags]) => part(`Gold ${column}`, bars(tags, ofWords))))));
}

searchBox("search", "q", {}, () => asked("q").trim() && byId("list").querySelector("a.name")?.click());
drawFigures();
onNewWidth(() => [drawFigures, centreTrees].forEach((each) => each()));
start(() => {
  const query = classQuery(), found = lookUp(query);
  showQuery("search", "q");
  drawList(query, found);
  if (view.has("word") || view.has("lemma")) drawUses(view.has("word") ? "text" : "lemma", asked("word") || asked("lemma"));
  else drawClass(selected());
  centreTrees();
  drawEdits();
}, () => ["class", "word", "lemma"].some((name) => view.has(name)) && "detail");
