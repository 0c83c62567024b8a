// The list of documents: its filters, its pages and its export.
const PAGE = 12, OPENING = 80;
const listedTopic = () => topicNamed(asked("under"));
const filters = () => data.divisions.map(({ by, values }, at) => [at, values.indexOf(asked(`in-${by}`))]).filter(([, value]) => value >= 0);
const isFiltered = () => Boolean(listedTopic() || filters().length || asked("doc").trim() || asked("only"));

const isUnder = (own, topic) => Boolean(own) && pathOf(own).includes(topic);
const lengthOf = (passages) => passages.reduce((sum, { start, end }) => sum + end - start, 0);

// In thousandths: a document's weight in the listed topic with its subtopics, or else in its own.
// Off its main path, it is the share of its text whose passages are there.
function weightOf(row, topic) {
  if (!topic || isUnder(row.topic, topic)) return row.topic ? row.weights.at(topic ? topic.level - 1 : -1) : 0;
  return Math.round(1000 * lengthOf(row.passages.filter((each) => isUnder(each.topic, topic))) / lengthOf(row.passages));
}

let latest = {}; // the last list that was asked for

function findDocuments() {
  const key = JSON.stringify([asked("under"), filters(), asked("doc"), asked("only"), asked("only") === "coded" && edits.code]);
  if (latest.key !== key) latest = { key, found: filterDocuments(listedTopic(), filters(), asked("doc"), () => latest.key === key) };
  return latest.found;
}

async function filterDocuments(topic, chosen, query, isWanted) {
  if (!topic && !chosen.length && !query.trim() && !asked("only")) return { found: rows, areWhole: true, isInside: false };
  await loadAllRows();
  const below = new Set(topics.filter((each) => pathOf(each).includes(topic)));
  let found = rows.filter((row) => (!topic || (row.passages ?? [row]).some((each) => below.has(each.topic))) && chosen.every(([at, value]) => row.values[at] === value));
  if (asked("only")) found = found.filter((row) => (asked("only") === "coded" ? codesOf(row) : whyLook.has(row.number)));
  const turn = new Map(asked("only") === "look" ? data.review.map(([number], at) => [number, at]) : []);
  const inTurn = (a, b) => (turn.get(a.number) ?? 0) - (turn.get(b.number) ?? 0);
  let areWhole = true, isInside = false;
  if (query.trim()) ({ found, areWhole, isInside } = await searchDocuments(found, query, isWanted));
  const typed = fold(query.trim()), named = new Set(typed ? found.filter((row) => fold(row.id) === typed) : []);
  return { found: found.sort((a, b) => named.has(b) - named.has(a) || inTurn(a, b) || weightOf(b, topic) - weightOf(a, topic)), areWhole, isInside };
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
  return make("tr", {},
    make("td", {}, name, make("div", { className: "quiet", dir: "auto" }, cut(text, OPENING))),
    make("td", {}, row.topic ? trail(row.topic) : row.reason),
    make("td", {}, row.topic && percent(weightOf(row, listedTopic()) / 1000)),
    make("td", {}, codeMenu(row, `code-${row.number}`, "code-notice"), make("div", {}, codesNote(row))),
    documents.columns.map((_, at) => make("td", { dir: "auto" }, cut(cells[at] ?? "", 60))));
}

function drawFilters() {
  const menu = (id, name, choices) => {
    const options = choices.map(([value, text]) => make("option", { value, selected: String(value) === asked(name) }, text));
    return make("select", { id, ariaLabel: choices[0][1], onchange: ({ target }) => go({ [name]: target.value, page: "", list: 1 }) }, options);
  };
  fill(byId("filters"),
    menu("filter-topic", "under", [["", "Any topic"], ...topics.map((topic) => [topic.id, `${"\u2003".repeat(topic.level - 1)}${topic.id} ${label(topic)}`])]),
    data.divisions.map(({ by, values }, at) => menu(`filter-${at}`, `in-${by}`, [["", `Any ${by}`], ...values.map((value) => [value, value])])),
    menu("filter-only", "only", [["", "Any document"], ["look", "Worth a look"], ["coded", "Coded by a person"]]));
  showQuery("document-search", "doc");
}

async function drawDocuments() {
  const address = String(view), wantedPage = Math.max(parseInt(asked("page")) || 0, 0);
  drawFilters();
  byId("documents").ariaBusy = "true";
  if ((wantedPage + 1) * PAGE > rows.length) await loadAllRows();
  const { found, areWhole, isInside } = await findDocuments(), total = isFiltered() || allRows ? found.length : documents.count;
  const last = Math.max(Math.ceil(total / PAGE) - 1, 0), page = Math.min(wantedPage, last), first = page * PAGE;
  const shown = found.slice(first, first + PAGE);
  const contents = await Promise.all(shown.map((row) => (row.opening === undefined ? readDocument(row) : contentOf(row))));
  if (String(view) !== address) return;
  keepingFocus(() => roving(fill(byId("documents"), shown.map((row, at) => documentRow(row, contents[at]))), ".link"));
  byId("documents").ariaBusy = "false";
  fill(byId("range"), `${count(Math.min(first + 1, total))}–${count(Math.min(first + PAGE, total))} of ${count(total)}${asked("only") === "look" ? ", the most doubtful first" : isFiltered() ? ", heaviest first" : ""}.`,
    isInside && " They match only inside longer words.");
  fill(byId("lacking"), lackingRows(), !areWhole && warning("Whole texts were not searched. ", whatIsLacking()));
  for (const [id, next] of [["previous", page - 1], ["next", page + 1]]) {
    const isPossible = next >= 0 && next <= last;
    byId(id).ariaDisabled = String(!isPossible);
    byId(id).onclick = () => isPossible && go({ page: next || "" }, { replace: true });
  }
}

const lackingRows = () => allRows && rows.length < documents.count && warning(
  `This page alone has only the first ${count(rows.length)} of ${count(documents.count)} documents. The rest are in the folder report_files, beside the run's own report.html.`);

// Every document of the list, with its whole text. What a spreadsheet would run as a formula gets a leading apostrophe.
async function saveDocuments() {
  const cell = (text) => `"${text.replace(/^[=+\-@\t\r](?![\d.]*$)/, "'$&").replaceAll('"', '""')}"`;
  const topic = listedTopic(), lines = new Map(), own = ["doc", "topic", "weight", "words", "text", "opening"];
  await loadAllRows();
  const { found } = await findDocuments();
  const areWhole = await readDocuments(found, (row, { text, cells }) => {
    const place = row.topic ? [row.topic.id, weightOf(row, topic) / 1000, cell(pathOf(row.topic).map(label).join(" > "))] : ["", "", ""];
    lines.set(row, `${[cell(row.id), ...place, ...documents.columns.map((_, at) => cell(cells[at] ?? "")), cell(text)].join(",")}\n`);
  });
  const names = documents.columns.map((name) => cell(own.includes(name) ? `column:${name}` : name));
  const header = [...own.slice(0, 4), ...names, areWhole ? "text" : "opening"].join(",");
  fill(byId("lacking"), lackingRows(), !areWhole && warning("The file has no whole texts. ", whatIsLacking()));
  download(topic ? `topic-${topic.id}.csv` : "topic-documents.csv", [`\ufeff${header}\n`, ...found.map((row) => lines.get(row))]);
}

searchBox("document-search", "doc", { page: "", list: 1 }, async () => {
  const [best] = (await findDocuments()).found;
  if (best) go({ read: best.number + 1, marks: asked("under") });
});
byId("save-documents").onclick = saveDocuments;
