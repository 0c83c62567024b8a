const EXCERPT = 280;

function quotation({ doc, number, weight, text }, topic) {
  const start = text.length > EXCERPT + 1 ? `${text.slice(0, EXCERPT).toWellFormed()}…` : text;
  const read = readLink(number, topic, word(doc), documents.kind !== "none" && "· read it all");
  read.id = `typical-${number}`;
  return make("blockquote", { dir: "auto" }, quiet(read, `· ${percent(weight)} in this topic${topic.children.length ? " and its subtopics" : ""}`), marked(start, topic));
}

function drawTitle(topic) {
  fill(byId("title"), word(label(topic)));
  if (view.has("topic")) document.title = `${label(topic)} · ${pageTitle}`;
}

function drawTopic(topic) {
  const { childrenOf, totalOf } = plannedForest(), parent = plannedTrail(topic).at(-2), children = childrenOf(topic.id);
  const typical = topic.documents.filter((each) => each.weight >= data.leastTypical);
  const all = linkTo(listing(topic), "document-list", `List its ${isRearranged() ? "" : `${count(topic.size)} `}documents`);
  all.id = "list-topic";
  showDetail(topic.id, view.has("topic") && label(topic),
    view.has("topic") && !topicNamed(asked("topic")) && warning("This run has no topic ", word(asked("topic"))),
    quiet(parent ? ["Under ", trail(parent)] : "A root ", pendingFlags(topic).map((text) => [flag(text, "pending"), " "])),
    make("h3", { id: "title" }),
    quiet(`Topic ${topic.id} · ${percent(totalOf(topic))} of the corpus`,
      topic.children.length > 0 && topic.weight > 0 && `, ${percent(topic.weight)} without its subtopics`,
      topic.npmi !== null && ` · coherence (NPMI) ${topic.npmi.toFixed(2)}`, " · ", all),
    topic.isCategory && quiet("It is a category of the run's codebook."),
    topic.drafted_by && quiet("Its name was drafted by the language model ", word(topic.drafted_by)),
    "support" in topic && quiet(`Support: ${percent(topic.support)} of the run's draws or other chains have it`,
      "edge_support" in topic && `, and ${percent(topic.edge_support)} ${topic.parent === null ? "as a root" : `under topic ${topic.parent}`}`, "."),
    topic.collapsed && warning("Collapsed: it is nearly one word, or favours none."),
    topic.duplicates.length > 0 && warning("Shares most top words with: ", topic.duplicates.map((id) => link(topicOf.get(id)))),
    make("div", { className: "columns" },
      part(topic.children.length ? "Its own words, which its subtopics share" : "Words", bars(topic.words, percent)),
      part(`Set apart from ${topic.parent === null ? "the corpus" : "its parent"} by`, make("p", { className: "chips" }, words(topic.distinctive)),
        children.length > 0 && roving(part("Subtopics", children.map((child) => make("div", {},
          link(child), make("span", { className: "quiet" }, `${percent(totalOf(child))} `), pendingFlags(child).map((text) => flag(text, "pending"))))), ".link"))),
    topicShares(topic, byId("detail").offsetWidth - 50),
    part("Most typical documents", typical.length ? typical.map((each) => quotation(each, topic)) : quiet("No document is much about it.")),
    editForm(topic));
  drawTitle(topic);
}

searchBox("search", "q", {}, async () => {
  if (rows.length < documents.count) await loadAllRows();
  const [best] = searchTopics(asked("q")).hits.keys(), named = documentNamed(asked("q"));
  if (best) visit({ ...opening(best), zoom: "" });
  else if (named) go({ read: named.number + 1, marks: "" });
});

// The selected topic and its children come in sight when it is opened, and when an edit moves it.
let shownPath;

drawFigures();
onNewWidth(() => [drawFigures, drawPage].forEach((each) => each()));
start(() => {
  const path = plannedPath(edits, selected().id), key = `${view.has("topic")} ${path}`;
  if (key !== shownPath) for (const above of path.slice(view.has("topic") ? 0 : 1)) folded.delete(topicOf.get(above));
  shownPath = key;
  showQuery("search", "q");
  for (const each of [drawPicture, drawForest, drawEdits, drawTrends]) each();
  drawTopic(selected());
  drawDocuments();
  drawReader();
}, () => (view.has("list") ? "document-list" : view.has("topic") && "detail"));
