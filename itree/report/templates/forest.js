const { topics } = data;
const topicOf = new Map(topics.map((topic) => [topic.id, Object.assign(topic, { children: [], total: 0 })]));
const roots = topics.filter((topic) => topic.parent === null);
const pathOf = (topic) => (topic.parent === null ? [topic] : [...pathOf(topicOf.get(topic.parent)), topic]);
for (const topic of topics) {
  topicOf.get(topic.parent)?.children.push(topic);
  topic.open = topics.length <= 25 || roots.length === 1 && topic.parent === null;
  for (const above of pathOf(topic)) above.total += topic.weight;
}
const selected = () => topicOf.get(Number(view.get("topic") ?? NaN)) ?? roots[0];
const topWords = (topic) => topic.words.map(([text]) => text);
const nameOf = (topic) => edits.name.get(topic.id) ?? topic.name;
const label = (topic) => nameOf(topic) || topic.label;
const link = (topic, text = label(topic)) => make("button", { className: "link", onclick: () => select({ topic: topic.id, page: "" }) }, word(text));
const searched = (topic) => [...new Set([...topic.summary, ...topWords(topic), ...topic.distinctive])];

// The topics that have the most of the terms: among their words, in their name or as their id.
function search(wanted) {
  const score = (topic) => wanted.filter((term) => term.replace(/^#/, "") === String(topic.id)
    || [nameOf(topic) ?? "", ...searched(topic)].some((text) => fold(text).includes(term))).length;
  const best = Math.max(...topics.map(score));
  return { best, hits: best ? topics.filter((topic) => score(topic) === best) : [] };
}

function drawForest() {
  const wanted = terms(asked("q")), { best, hits } = search(wanted), heaviest = Math.max(...roots.map((root) => root.total));
  const visible = new Set(wanted.length ? hits.flatMap(pathOf) : topics);
  const isHit = (text) => wanted.some((term) => fold(text).includes(term));
  const branch = (topic) => {
    if (!visible.has(topic)) return null;
    const open = topic.open || wanted.length > 0, folds = topic.children.length > 0 && !wanted.length;
    const toggle = () => { topic.open = !topic.open; keepingFocus(drawForest); };
    const flags = [!topic.total && "empty", topic.drafted_by && "drafted name", topic.collapsed && "collapsed", topic.duplicates.length && "duplicate", topic.support < 0.75 && `support ${percent(topic.support)}`];
    const name = make("button", {
      id: `topic-${topic.id}`, className: "name", ariaExpanded: folds ? String(open) : null,
      onclick: () => select({ topic: topic.id, page: "" }),
      onkeydown: (event) => { if (folds && event.key === (open ? "ArrowLeft" : "ArrowRight")) { event.preventDefault(); toggle(); } },
    }, make("b", { className: "label" }, topic.id), nameOf(topic) ? make("b", {}, word(nameOf(topic), isHit(nameOf(topic)))) : null,
    searched(topic).filter((text, at) => at < 6 || isHit(text)).map((text) => word(text, isHit(text))));
    const row = make("div", { className: `row${topic === selected() ? " selected" : ""}${topic.parent === null ? " root" : ""}` },
      make("span", { className: "toggle", onclick: toggle }, folds ? (open ? "▾" : "▸") : ""), name,
      flags.filter(Boolean).map((flag) => make("span", { className: "flag" }, flag)),
      meter(topic.total / heaviest), make("span", { className: "size quiet", title: "with its subtopics" }, percent(topic.total)));
    return make("li", {}, row, open && make("ul", {}, topic.children.map(branch)));
  };
  byId("list").replaceChildren(make("ul", { className: "tree" }, roots.map(branch)));
  roving(byId("list"), ".name", byId(`topic-${selected().id}`));
  byId("found").textContent = wanted.length ? `${hits.length} of ${topics.length} topics match${best && best < wanted.length ? ` ${best} of the words` : ""}.` : "";
}
