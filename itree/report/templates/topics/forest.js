// The forest as a list, as the pending edits would leave it. Topics that would go are still shown, struck out.
const folded = new Set(topics.length > 25 ? topics : []);
if (topics.filter((topic) => topic.parent === null).length === 1) folded.delete(topics.find((topic) => topic.parent === null));

// A dropped topic's weight goes to its parent where parents have none of their own. Otherwise all the others share it.
function bearerOf({ id, parent }) {
  if (!(id in edits.drop)) return id;
  return data.parentsAreWeightless && parent !== null ? bearerOf(topicOf.get(parent)) : null;
}

function plannedForest() {
  const below = Map.groupBy(topics, (topic) => plannedParent(edits, topic.id)), totals = new Map();
  for (const topic of topics) {
    for (const id of plannedPath(edits, bearerOf(topic))) totals.set(id, (totals.get(id) ?? 0) + topic.weight);
  }
  const kept = 1 - topics.reduce((sum, topic) => sum + (bearerOf(topic) === null ? topic.weight : 0), 0);
  const childrenOf = (id) => below.get(id) ?? [], descendantsOf = (topic) => childrenOf(topic.id).flatMap((child) => [child, ...descendantsOf(child)]);
  return { childrenOf, descendantsOf, totalOf: (topic) => (totals.get(topic.id) ?? 0) / (kept || 1) };
}

const isReplaced = (id) => splitAbove(edits, id) !== undefined;

function pendingFlags({ id }) {
  if (id in edits.drop) return ["dropped"];
  if (id in edits.merge) return [`merged into ${heirOf(edits, id)}`];
  if (isReplaced(id)) return ["replaced by the split"];
  return [id in edits.name && "renamed", id in edits.move && "moved", id in edits.group && `to go under ${edits.group[id]}`, id in edits.split && "to be split"].filter(Boolean);
}

const isDoubtful = (topic) => topic.support < 0.75;
const ownFlags = (topic) => [
  !topic.total && "empty",
  topic.drafted_by && "drafted name",
  topic.collapsed && "collapsed",
  topic.duplicates.length && "duplicate",
  isDoubtful(topic) && `support ${percent(topic.support)}`,
].filter(Boolean);

function drawForest() {
  const { childrenOf, descendantsOf, totalOf } = plannedForest(), { wanted, matched, hits, areWhole } = searchTopics(asked("q"));
  const visible = new Set([...hits.keys()].flatMap((topic) => plannedPath(edits, topic.id)));
  const heaviest = Math.max(...childrenOf(null).map(totalOf));
  const branch = (topic) => {
    if (wanted && !visible.has(topic.id)) return null;
    const isOpen = wanted > 0 || !folded.has(topic), folds = !wanted && childrenOf(topic.id).length > 0, found = hits.get(topic) ?? [];
    const toggle = () => {
      if (!folded.delete(topic)) folded.add(topic);
      keepingFocus(drawForest);
    };
    const onkeydown = (event) => {
      if (!folds || event.key !== (isOpen ? "ArrowLeft" : "ArrowRight") || event.altKey) return;
      event.preventDefault();
      toggle();
    };
    const listed = new Set([...shownWords(topic).slice(0, 6), ...found.filter((text) => text !== nameOf(topic) && text !== String(topic.id))]);
    const hidden = isOpen ? [] : descendantsOf(topic), doubtful = hidden.filter(isDoubtful).length, edited = hidden.filter((each) => pendingFlags(each).length).length;
    const name = make("a", { id: `topic-${topic.id}`, className: "name", ariaExpanded: folds ? String(isOpen) : null, onkeydown },
      make("b", { className: "label" }, topic.id),
      nameOf(topic) ? make("b", {}, word(nameOf(topic), found.includes(nameOf(topic)))) : null,
      [...listed].map((text) => word(text, found.includes(text))),
      pendingFlags(topic).map((text) => flag(text, "pending")),
      ownFlags(topic).map((text) => flag(text)),
      doubtful > 0 && flag(`${doubtful} below in doubt`),
      edited > 0 && flag(`${edited} below edited`, "pending"));
    const row = make("div", { className: "row" },
      make("span", { className: "toggle", onclick: toggle }, folds && (isOpen ? "▾" : "▸")),
      linked(name, opening(topic)),
      meter(totalOf(topic) / heaviest),
      make("span", { className: "size quiet", title: "with its subtopics" }, percent(totalOf(topic))));
    row.classList.toggle("selected", topic === selected());
    row.classList.toggle("root", childrenOf(null).includes(topic));
    row.classList.toggle("gone", isGone(edits, topic.id) || isReplaced(topic.id));
    return make("li", {}, row, isOpen && make("ul", {}, childrenOf(topic.id).map(branch)));
  };
  fill(byId("list"), make("ul", { className: "tree" }, childrenOf(null).map(branch)));
  roving(byId("list"), ".name", byId(`topic-${selected().id}`));
  const partly = matched && matched < wanted ? ` ${matched} of the words` : "", named = documentNamed(asked("q"));
  fill(byId("found"), wanted > 0 && [
    named && ["A document has this id: ", readLink(named.number, null, word(named.id))],
    (!named || hits.size > 0) && `${hits.size} of ${topics.length} topics match${partly}${areWhole ? "" : ", but only inside longer words"}. `,
    hits.size > 0 && "Enter opens the best. ",
    linkTo({ ...listing(null), doc: asked("q") }, "document-list", "Search the documents"),
  ]);
}

byId("deeper").onclick = () => {
  for (const topic of [...folded].filter((each) => !plannedTrail(each).slice(0, -1).some((above) => folded.has(above)))) folded.delete(topic);
  drawForest();
};
byId("expand").onclick = () => {
  folded.clear();
  drawForest();
};
byId("collapse").onclick = () => {
  for (const topic of topics) folded.add(topic);
  drawForest();
};
