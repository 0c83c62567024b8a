const MOST_FOUND = 40;
const largest = Math.max(...classes.map((each) => each.size));

function row(id, each, size, share, ...content) {
  const name = make(each ? "a" : "span", { id, className: "name" }, content);
  return make("div", { className: each === selected() ? "row selected" : "row" },
    each ? linked(name, { class: each.label }) : name, meter(share), make("span", { className: "size quiet" }, count(size)));
}

function classRow({ each, tag, size, total }) {
  const gold = tag !== undefined && make("span", { className: "flag" }, `${count(size)} of the ${count(total)} `, word(tag));
  return row(`class-${each.label}`, each, each.size, each.size / largest, make("b", { className: "label" }, word(each.label)), words(commonest(each, 7)), gold);
}

function drawList(query, found) {
  const wanted = fold(query), named = wanted ? classesNamed(wanted) : classes.map((each) => ({ each }));
  const section = (title, rows) => rows.length > 0 && [wanted && make("h4", {}, title), rows];
  const shown = found.slice(0, MOST_FOUND), most = Math.max(...shown.map(([, , size]) => size));
  const ofWords = section("Words", shown.map(([text, label, size], at) => row(`entry-${at}`, byLabel.get(label), size, size / most,
    word(text, fold(text) === wanted),
    make("span", { className: "quiet" }, "in class ", word(label), byLabel.has(label) && ["· ", words(commonest(byLabel.get(label), 3))]))));
  const uses = lemmas.filter(([lemma]) => wanted && fold(lemma) === wanted);
  const ofLemma = section("The lemma's subclasses", uses.map(([lemma, label, size, frames], at) => row(`lemma-${at}`, byLabel.get(label), size, size / uses[0][2],
    word(lemma, true), make("span", { className: "quiet" }, "in class ", word(label), "· takes ", word(frames)))));
  const ofClasses = section("Classes with this name or gold tag", named.map(classRow));
  // "IN" is a tag, and "in" a word.
  const isName = named.some(({ each, tag }) => tag === query || each.label === query);
  const isWord = uses.length > 0 || (found.length > 0 && fold(found[0][0]) === wanted);
  fill(byId("list"), isWord && !isName ? [ofLemma, ofWords, ofClasses] : [ofClasses, ofLemma, ofWords]);
  roving(byId("list"), "a.name", document.querySelector(".row.selected .name"));
  const cut = found.length > MOST_FOUND ? `, of which ${MOST_FOUND} are shown,` : "";
  fill(byId("found"), wanted && `Found ${count(found.length)} words${cut} and ${count(named.length)} classes.`);
}
