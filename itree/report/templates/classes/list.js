const MOST_FOUND = 40;
const largest = Math.max(...classes.map((each) => each.size));
const opened = new Set(); // the groups of the outline that the reader has opened

function row(id, each, changes, size, share, ...content) {
  const name = make(each ? "a" : "span", { id, className: "name" }, content);
  return make("div", { className: each === selected() ? "row selected" : "row" },
    each ? linked(name, classView(each.label, changes)) : name, meter(share), make("span", { className: "size quiet" }, count(size)));
}

function classRow({ each, tag, size, total }) {
  return row(`class-${each.label}`, each, {}, each.size, each.size / largest, make("b", { className: "label" }, word(nameOf(each.label))), words(commonest(each, 7)),
    tag !== undefined && flag([`${count(size)} of the ${count(total)} `, word(tag)]),
    isDoubtful(each) && flag(each.support === null ? "too small to judge" : `support ${percent(each.support)}`),
    edits.merge.has(each.label) && flag(["merges into ", word(nameOf(heirOf(each.label)))], "pending"));
}

// A member of the outline is a label, or a list of members.
function outlineRow(member) {
  const own = [member].flat(Infinity).map((label) => byLabel.get(label)).filter(Boolean);
  if (own.length < 2) return own.map((each) => classRow({ each }));
  const size = own.reduce((sum, each) => sum + each.size, 0), doubtful = own.filter(isDoubtful).length;
  const tops = own.flatMap((each) => each.words.slice(0, 3)).sort((a, b) => b[1] - a[1]).map(([text]) => text);
  if (view.has("class") && own.includes(selected()) && selected().label !== shownKey) opened.add(member);
  const summary = make("summary", {}, make("span", { className: "name" },
    own.every((each) => each.tag === own[0].tag) && own[0].tag !== "" && make("b", { className: "label" }, word(own[0].tag)),
    words([...new Set(tops)].slice(0, 6)), make("span", { className: "quiet" }, `${own.length} classes `), doubtful > 0 && flag(`${doubtful} in doubt`)),
  make("span", { className: "size quiet" }, count(size)));
  const group = make("details", { className: "group", open: opened.has(member) }, summary, member.map(outlineRow));
  group.ontoggle = () => opened[group.open ? "add" : "delete"](member);
  return group;
}

function drawList(query, found) {
  const wanted = fold(query), named = wanted ? classesNamed(wanted) : [];
  const section = (title, rows) => rows.length > 0 && [make("h4", {}, title), rows];
  const shown = found.slice(0, MOST_FOUND), most = Math.max(...shown.map(({ size }) => size));
  const ofWords = section("Words", shown.map(({ text, label, size }, at) => row(`entry-${at}`, byLabel.get(label), { word: text }, size, size / most,
    word(text, fold(text) === wanted),
    make("span", { className: "quiet" }, "in class ", word(nameOf(label)), byLabel.has(label) && ["· ", words(commonest(byLabel.get(label), 3))]))));
  // A lemma that is only this one word would repeat its rows.
  const hasMore = entries.some((entry) => fold(entry.lemma) === wanted && (entry.frame || fold(entry.text) !== wanted));
  const uses = hasMore ? lemmas.filter(({ folded }) => folded === wanted) : [];
  const ofLemma = section("The lemma, in all its forms", uses.map(({ text, label, size, frames }, at) => row(`lemma-${at}`, byLabel.get(label), { lemma: text }, size, size / uses[0].size,
    word(text, true), make("span", { className: "quiet" }, "in class ", word(nameOf(label)), frames.length > 0 && ["· takes ", word(frames.slice(0, 4).join(", "))]))));
  const ofClasses = section("Classes with this name or gold tag", named.map(classRow));
  // "IN" is a tag, and "in" a word.
  const isName = /^class\s/iu.test(asked("q")) || named.some(({ each, tag }) => tag === query || each.label === query);
  const isWord = uses.length > 0 || found[0]?.folded === wanted;
  fill(byId("list"), !wanted ? data.outline.map(outlineRow) : isWord && !isName ? [ofLemma, ofWords, ofClasses] : [ofClasses, ofLemma, ofWords]);
  if (wanted) roving(byId("list"), "a.name", document.querySelector(".row.selected .name"));
  else byId("list").onkeydown = stepThroughOutline;
  const cut = found.length > MOST_FOUND ? `, of which ${MOST_FOUND} are shown,` : "";
  fill(byId("found"), wanted && `Found ${count(found.length)} words${cut} and ${count(named.length)} classes.`);
}

function stepThroughOutline(event) {
  const items = [...byId("list").querySelectorAll("summary, a.name")].filter((item) => item.checkVisibility());
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key], isOpen = { ArrowRight: true, ArrowLeft: false }[event.key];
  if (step) items[items.indexOf(event.target) + step]?.focus();
  else if (isOpen !== undefined && event.target.matches("summary")) event.target.parentNode.open = isOpen;
  else return;
  event.preventDefault();
}
