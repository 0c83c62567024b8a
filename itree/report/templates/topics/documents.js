// The list of documents: its filters, its pages and its export.
const PAGE = 12, OPENING = 80;
const listedTopic = () => topicNamed(asked("under"));
const filters = () => data.divisions.map(({ by, values }, at) => [at, values.indexOf(asked(`in-${by}`))]).filter(([, value]) => value >= 0);
const isFiltered = () => Boolean(listedTopic() || filters().length || asked("doc").trim() || asked("only"));

// Of each order: its name in the menu, and the sign that it gives to a document's fit.
const ORDERS = { best: ["Best fit first", -1], worst: ["Worst fit first", 1], file: ["In the file's order", 0], doubt: ["The most doubtful first", 0] };
const order = () => (Object.hasOwn(ORDERS, asked("order")) ? asked("order") : asked("only") === "look" ? "doubt" : isFiltered() ? "best" : "file");

// Gives a document's weight, in thousandths: in the listed topic with its subtopics, or else on its main path.
function weigher(topic) {
  if (!topic) return (row) => (row.topic ? row.fit : 0);
  const below = plannedSubtree(topic), isAsInTheRun = !isRearranged();
  return (row) => (isAsInTheRun && below.has(row.topic) ? row.onPath[topic.level - 1]
    : row.weights.reduce((sum, [id, weight]) => sum + (below.has(topicOf.get(id)) ? weight : 0), 0));
}

let latest = {}; // the last list that was asked for

function findDocuments() {
  const key = JSON.stringify([asked("under"), filters(), asked("doc"), asked("only"), order(), asked("only") === "coded" && edits.code, edits.move, edits.merge, edits.drop]);
  if (latest.key !== key) latest = { key, found: filterDocuments(listedTopic(), filters(), asked("doc"), () => latest.key === key) };
  return latest.found;
}

// `hidden` counts the search's hits that a filter leaves out.
async function filterDocuments(topic, chosen, query, isWanted) {
  if (!isFiltered() && order() === "file") return { found: rows, areWhole: true };
  await loadAllRows();
  const hits = query.trim() ? await searchDocuments(rows, query, isWanted) : { found: rows, areWhole: true }, below = plannedSubtree(topic);
  const found = hits.found.filter((row) => (!topic || (row.passages ?? [row]).some((each) => below.has(each.topic)))
    && chosen.every(([at, value]) => row.values[at] === value)
    && (!asked("only") || (asked("only") === "coded" ? codesOf(row) : whyLook.has(row.number))));
  const turn = new Map(data.review.map(([number], at) => [number, at])), weigh = weigher(topic), sign = ORDERS[order()][1], id = fold(query.trim());
  const placeOf = order() === "doubt" ? (row) => turn.get(row.number) ?? turn.size : (row) => sign * weigh(row);
  const places = new Map(found.map((row) => [row, id && fold(row.id) === id ? -1001 : placeOf(row)]));
  return { ...hits, found: found.sort((a, b) => places.get(a) - places.get(b)), hidden: id ? hits.found.length - found.length : 0 };
}

// Those with all the query's words whole, or else with them inside longer words. Some scripts do not show where a word ends.
async function searchDocuments(some, query, isWanted) {
  const typed = fold(query.trim()), wanted = terms(query).length ? terms(query) : [typed], whole = [], inside = [];
  const areWhole = await readDocuments(some, (row, { text, cells }) => {
    const content = fold([row.id, text, ...cells].join(" "));
    if (!wanted.every((term) => content.includes(term))) return;
    const own = new Set(content.match(WORD));
    (fold(row.id) === typed || wanted.every((term) => own.has(term) || UNSPACED.test(term)) ? whole : inside).push(row);
  }, isWanted);
  return { found: whole.length ? whole : inside, areWhole, isInside: !whole.length && inside.length > 0 && terms(query).length > 0 };
}

function documentRow(row, { text, cells }) {
  const cut = (whole, most) => (whole.length > most + 1 ? `${whole.slice(0, most).toWellFormed()}…` : whole);
  const name = readLink(row.number, listedTopic(), word(row.id || "(no id)"));
  name.id = `document-${row.number}`;
  const others = row.weights.filter(([id, weight]) => weight >= 100 && !pathOf(row.topic).includes(topicOf.get(id))), listed = listedTopic();
  return make("tr", {},
    make("td", {}, name, make("div", { className: "quiet", dir: "auto" }, cut(text, OPENING))),
    make("td", {}, row.topic ? trail(row.topic) : row.reason, others.map(([id, weight]) => quiet(`and ${percent(weight / 1000)} `, link(topicOf.get(id))))),
    make("td", {}, row.topic && [percent(row.fit / 1000), listed && listed !== row.topic && quiet(`${percent(weigher(listed)(row) / 1000)} in topic\u00a0${listed.id}`)]),
    make("td", {}, codeMenu(row, `code-${row.number}`, "code-notice"), make("div", {}, codesNote(row))),
    documents.columns.map((column, at) => make("td", { dir: "auto" }, make("span", { className: "column quiet" }, word(column)), cut(cells[at] ?? "", 60))));
}

function drawFilters() {
  const menu = (id, name, choices, chosen = asked(name), ariaLabel = choices[0][1]) => {
    const options = choices.map(([value, text]) => make("option", { value, selected: String(value) === chosen }, text));
    return make("select", { id, ariaLabel, onchange: ({ target }) => go({ [name]: target.value, page: "", list: 1 }) }, options);
  };
  fill(byId("filters"),
    menu("filter-topic", "under", [["", "Any topic"], ...topics.map((topic) => [topic.id, `${"\u2003".repeat(topic.level - 1)}${topic.id} ${label(topic)}`])]),
    data.divisions.map(({ by, values }, at) => menu(`filter-${at}`, `in-${by}`, [["", `Any ${by}`], ...values.map((value) => [value, value])])),
    menu("filter-only", "only", [["", "Any document"], ["look", "Worth a look"], ["coded", "Coded by a person"]]),
    menu("order", "order", Object.entries(ORDERS).map(([value, [text]]) => [value, text]), order(), "Order"));
  showQuery("document-search", "doc");
}

async function drawDocuments() {
  const address = String(view), wantedPage = Math.max(parseInt(asked("page")) || 0, 0);
  drawFilters();
  byId("documents").ariaBusy = "true";
  if ((wantedPage + 1) * PAGE > rows.length) await loadAllRows();
  const { found, areWhole, isInside, hidden } = await findDocuments(), total = isFiltered() || allRows ? found.length : documents.count;
  const last = Math.max(Math.ceil(total / PAGE) - 1, 0), page = Math.min(wantedPage, last), first = page * PAGE;
  const shown = found.slice(first, first + PAGE);
  const contents = await Promise.all(shown.map((row) => (row.opening === undefined ? readDocument(row) : contentOf(row))));
  if (String(view) !== address) return;
  keepingFocus(() => roving(fill(byId("documents"), shown.map((row, at) => documentRow(row, contents[at]))), ".link"));
  byId("documents").ariaBusy = "false";
  fill(byId("range"), `${count(Math.min(first + 1, total))}–${count(Math.min(first + PAGE, total))} of ${count(total)}${order() === "file" ? "" : `, ${ORDERS[order()][0].toLowerCase()}`}.`,
    isInside && " They match only inside longer words.");
  fill(byId("lacking"), lackingRows(), !areWhole && warning("Whole texts were not searched. ", whatIsLacking()),
    hidden > 0 && warning(`The filters hide ${count(hidden)} more. `, linkTo({ ...listing(null), doc: asked("doc") }, null, "Show all that match")));
  for (const [id, next] of [["previous", page - 1], ["next", page + 1]]) {
    const isPossible = next >= 0 && next <= last;
    byId(id).ariaDisabled = String(!isPossible);
    byId(id).onclick = () => isPossible && go({ page: next || "" }, { replace: true });
  }
}

const lackingRows = () => allRows && rows.length < documents.count && warning(
  `This page alone has only the first ${count(rows.length)} of ${count(documents.count)} documents. The rest are in the folder report_files, beside the run's own report.html.`);

// Every document of the list, with its whole text. `weight` is that of its main path, as in doc_paths.csv.
// What a spreadsheet would run as a formula gets a leading apostrophe.
async function saveDocuments() {
  const cell = (text) => `"${text.replace(/^[=+\-@\t\r](?![\d.]*$)/, "'$&").replaceAll('"', '""')}"`;
  const topic = listedTopic(), weigh = weigher(topic), lines = new Map(), own = ["doc", "topic", "weight", "words", ...(topic ? [`weight_in_${topic.id}`] : [])];
  await loadAllRows();
  const { found } = await findDocuments();
  const areWhole = await readDocuments(found, (row, { text, cells }) => {
    const place = row.topic ? [row.topic.id, row.fit / 1000, cell(pathOf(row.topic).map(label).join(" > "))] : ["", "", ""];
    if (topic) place.push(weigh(row) / 1000);
    lines.set(row, `${[cell(row.id), ...place, ...documents.columns.map((_, at) => cell(cells[at] ?? "")), cell(text)].join(",")}\n`);
  });
  const names = documents.columns.map((name) => cell([...own, "text", "opening"].includes(name) ? `column:${name}` : name));
  const header = [...own, ...names, areWhole ? "text" : "opening"].join(",");
  fill(byId("lacking"), lackingRows(), !areWhole && warning("The file has no whole texts. ", whatIsLacking()));
  download(topic ? `topic-${topic.id}.csv` : "topic-documents.csv", [`\ufeff${header}\n`, ...found.map((row) => lines.get(row))]);
}

searchBox("document-search", "doc", { page: "", list: 1 }, async () => {
  const [best] = (await findDocuments()).found;
  if (best) go({ read: best.number + 1, marks: asked("under") });
});
byId("save-documents").onclick = saveDocuments;
