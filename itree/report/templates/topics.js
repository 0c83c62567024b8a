const { topics, ids, mainTopics, percents } = data;
const PAGE = 12;
const roots = topics.filter((topic) => topic.parent === null);
const pathOf = (topic) => (topic.parent === null ? [topic] : [...pathOf(topics[topic.parent]), topic]);
const topWords = (topic, count) => topic.words.slice(0, count).map(([text]) => text);
for (const topic of topics) Object.assign(topic, { children: [], total: 0, open: topics.length <= 25 || topic.parent === null });
for (const topic of topics) {
  topics[topic.parent]?.children.push(topic);
  for (const above of pathOf(topic)) above.total += topic.weight;
}
const heading = (topic, count) => (topic.children.length ? topic.summary.slice(0, count) : topWords(topic, count));
const searched = (topic) => [...new Set([...heading(topic), ...topWords(topic)])];
const heaviest = Math.max(...roots.map((root) => root.total));
let selected = roots[0];
let first = 0;

const link = (topic) => make("button", { className: "link", onclick: () => select(topic, true) }, heading(topic, 3).map((text) => word(text)));
const trail = (path) => path.flatMap((topic, at) => (at ? ["› ", link(topic)] : [link(topic)]));

function drawForest() {
  const text = query();
  const hits = text ? topics.filter((topic) => searched(topic).some((each) => matches(each, text))) : topics;
  const visible = new Set(hits.flatMap(pathOf));
  const branch = (topic) => {
    if (!visible.has(topic)) return null;
    const open = topic.open || Boolean(text);
    const toggle = make("button", {
      className: "toggle", ariaLabel: "Subtopics", ariaExpanded: String(open), disabled: !topic.children.length,
      onclick: () => { topic.open = !topic.open; drawForest(); topic.row.firstChild.focus(); },
    }, topic.children.length ? (open ? "▾" : "▸") : "");
    const words = searched(topic).filter((each, at) => at < 6 || (text && matches(each, text)));
    const flags = [topic.collapsed && "collapsed", topic.duplicates.length && "duplicate", topic.support < 1 && `support ${percent(topic.support)}`].filter(Boolean);
    topic.row = make("div", { className: `row${topic === selected ? " selected" : ""}${topic.parent === null ? " root" : ""}` },
      toggle,
      make("button", { className: "name", onclick: () => select(topic, true) }, words.map((each) => word(each, text))),
      flags.map((flag) => make("span", { className: "flag" }, flag)),
      meter(topic.total / heaviest), make("span", { className: "size quiet", title: "with its subtopics" }, percent(topic.total)));
    return make("li", {}, topic.row, open ? make("ul", {}, topic.children.map(branch)) : null);
  };
  byId("list").replaceChildren(make("ul", { className: "tree" }, roots.map(branch)));
  byId("found").textContent = text ? `${hits.length} of ${topics.length} topics have it among their top words.` : "";
}

function select(topic, byUser) {
  selected = topic;
  const above = pathOf(topic).slice(0, -1);
  if (above.some((each) => !each.open)) {
    for (const each of above) each.open = true;
    drawForest();
  }
  showDetail(topic.row, byUser,
    make("p", { className: "quiet" }, above.length ? ["Under ", ...trail(above)] : "A root"),
    make("h3", {}, heading(topic, 4).map((text) => word(text))),
    make("p", { className: "quiet" }, `Topic ${topic.id} · ${percent(topic.weight)} of the corpus`,
      topic.children.length ? `, ${percent(topic.total)} with its subtopics` : null, ` · coherence ${topic.npmi.toFixed(2)}`),
    "support" in topic ? make("p", { className: "quiet" }, `Support: ${percent(topic.support)} of the chains found it, and ${percent(topic.edge_support)} ${above.length ? "under this parent" : "as a root"}.`) : null,
    topic.collapsed ? make("p", { className: "warning" }, "Collapsed: it is nearly one word, or favours none.") : null,
    topic.duplicates.length ? make("p", { className: "warning" }, "Shares most top words with: ", topic.duplicates.map((id) => link(topics[id]))) : null,
    make("div", { className: "columns" },
      part(topic.children.length ? "Its own words, which its subtopics share" : "Words", bars(topic.words)),
      part(`Set apart from ${above.length ? "its parent" : "the corpus"} by`, chips(topic.distinctive),
        topic.children.length ? part("Subtopics", topic.children.map((child) => make("div", {}, link(child)))) : null)),
    part("Most typical documents", topic.documents.map((each) => make("blockquote", {},
      make("div", { className: "quiet" }, word(each.doc), `· ${percent(each.weight)} in this topic`), make("div", { dir: "auto" }, each.text)))));
  drawDocuments(0);
}

function drawDocuments(start) {
  const text = byId("document-search").value.trim().toLowerCase();
  const wanted = byId("only-selected").checked && topics.map((topic) => pathOf(topic).includes(selected));
  const rows = [...ids.keys()].filter((row) => (!wanted || wanted[mainTopics[row]]) && matches(ids[row], text));
  first = Math.max(start, 0);
  byId("documents").replaceChildren(...rows.slice(first, first + PAGE).map((row) => make("tr", {},
    make("td", {}, word(ids[row])),
    make("td", {}, mainTopics[row] < 0 ? "no known word" : trail(pathOf(topics[mainTopics[row]]))),
    make("td", {}, mainTopics[row] < 0 ? "" : `${percents[row]}%`))));
  byId("range").textContent = `${Math.min(first + 1, rows.length)}–${Math.min(first + PAGE, rows.length)} of ${rows.length.toLocaleString("en")}.`;
  byId("previous").disabled = first === 0;
  byId("next").disabled = first + PAGE >= rows.length;
}

for (const [id, open] of [["expand", true], ["collapse", false]]) {
  byId(id).onclick = () => { for (const topic of topics) topic.open = open; drawForest(); };
}
byId("search").oninput = drawForest;
byId("document-search").oninput = byId("only-selected").onchange = () => drawDocuments(0);
byId("previous").onclick = () => drawDocuments(first - PAGE);
byId("next").onclick = () => drawDocuments(first + PAGE);
drawForest();
select(selected, false);
