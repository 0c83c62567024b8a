const EXCERPT = 280;

function quotation({ doc, weight, text }, topic) {
  const source = quiet(word(doc), `· ${percent(weight)} in this topic${topic.children.length ? " and its subtopics" : ""}`);
  const body = text.length <= EXCERPT + 1 ? text
    : make("details", {}, make("summary", {}, make("span", {}, `${text.slice(0, EXCERPT).toWellFormed()}… `), make("i", {}, "more or less")), text);
  return make("blockquote", { dir: "auto" }, source, body);
}

function trend(topic) {
  const { periods } = data.trends, shares = data.trends.shares[topic.id];
  if (!shares) return null;
  const most = 1.3 * Math.max(...shares.map(([share]) => share), 1e-3), hasInterval = shares[0].length > 1;
  const points = (column) => shares.map((row, at) => [5 + 390 * at / (shares.length - 1), 70 - 65 * Math.min(row[column] / most, 1)]);
  return part(`Its share over time${hasInterval ? ", with a 95% interval" : ""}`, draw("svg", { class: "trend", viewBox: "0 0 400 90", role: "img", "aria-label": "Share over time" },
    draw("polygon", { points: hasInterval ? [...points(1), ...points(2).reverse()].join(" ") : "" }), draw("polyline", { points: points(0).join(" ") }),
    draw("text", { x: 5, y: 86 }, `${periods[0]}: ${percent(shares[0][0])}`),
    draw("text", { x: 395, y: 86, "text-anchor": "end" }, `${periods.at(-1)}: ${percent(shares.at(-1)[0])}`)));
}

function drawTopic(topic) {
  const above = pathOf(topic).slice(0, -1), typical = topic.documents.filter((each) => each.weight >= data.leastTypical), own = under(topic);
  showDetail(topic.id,
    view.has("topic") && String(topic.id) !== asked("topic") && make("p", { className: "warning" }, "This run has no topic ", word(asked("topic"))),
    quiet(above.length ? ["Under ", above.map((each, at) => [at ? "› " : "", link(each)])] : "A root"),
    make("h3", {}, word(label(topic))),
    quiet(`Topic ${topic.id} · ${percent(topic.total)} of the corpus`,
      topic.children.length && topic.weight ? `, ${percent(topic.weight)} without its subtopics` : null,
      topic.npmi === null ? null : ` · coherence (NPMI) ${topic.npmi.toFixed(2)}`),
    topic.drafted_by && quiet("Its name was drafted by the language model ", word(topic.drafted_by)),
    "support" in topic && quiet(`Support: ${percent(topic.support)} likely to recur under a new seed, and ${percent(topic.edge_support)} ${above.length ? "under this parent" : "as a root"}.`),
    topic.collapsed && make("p", { className: "warning" }, "Collapsed: it is nearly one word, or favours none."),
    topic.duplicates.length > 0 && make("p", { className: "warning" }, "Shares most top words with: ", topic.duplicates.map((id) => link(topicOf.get(id)))),
    make("div", { className: "columns" },
      part(topic.children.length ? "Its own words, which its subtopics share" : "Words", bars(topic.words, percent)),
      part(`Set apart from ${above.length ? "its parent" : "the corpus"} by`, make("p", { className: "chips" }, words(topic.distinctive)),
        topic.children.length > 0 && roving(part("Subtopics", topic.children.map((child) => make("div", {}, link(child)))), ".link"))),
    trend(topic),
    part("Most typical documents", typical.length ? typical.map((each) => quotation(each, topic)) : quiet("No document is much about it."),
      make("div", { className: "tools" }, make("button", { id: "save-topic", onclick: () => saveDocuments(`topic-${topic.id}.csv`, own) }, `Save its ${count(own.length)} documents as CSV`))),
    editForm(topic));
}

for (const [id, open] of [["expand", true], ["collapse", false]]) {
  byId(id).onclick = () => { for (const topic of topics) topic.open = open; drawForest(); };
}
searchBox("search", "q", {});
start(() => {
  if (selected().id !== shownKey) for (const above of pathOf(selected()).slice(0, -1)) above.open = true;
  byId("search").value = asked("q");
  [drawPicture, drawForest, drawDocuments, drawEdits].forEach((each) => each());
  drawTopic(selected());
});
