// The documents. The page holds the first of them, with their openings; the rest, and all whole texts, are in scripts
// beside it, as a page that was opened from a file may read nothing else. See report/documents.py.
const { documents } = data;
function asRow([id, topic, fit, onPath, weights, values, cuts, codes, opening, cells], number) {
  const passages = cuts ? cuts.map(([start, end, own]) => ({ start, end, topic: topicOf.get(own) })) : null;
  return { number, id, topic: topicOf.get(topic), reason: data.reasons[-topic], fit, onPath, weights, values, passages, codes: codes || null, opening, cells };
}

const rows = documents.rows.map(asRow);
const received = new Map(), lately = new Map(), MOST_KEPT = 24;
let allRows;

function receive(identity, name, content) {
  if (identity === data.identity) received.set(name, [...received.get(name) ?? [], content]);
}

// What the file gave to `receive`; or nothing if it is missing, or belongs to another run.
function load(name) {
  if (!documents.folder) return Promise.resolve([]);
  return new Promise((done) => {
    const script = make("script", { src: `${documents.folder}/${name}.js` });
    script.onload = script.onerror = () => {
      done(received.get(name) ?? []);
      received.delete(name);
      script.remove();
    };
    document.head.append(script);
  });
}

async function loadAllRows() {
  if (rows.length < documents.count) {
    allRows ??= load("rows").then((parts) => { for (const row of parts.flat()) rows.push(asRow(row, rows.length)); });
  }
  await allRows;
}

// One file's { texts, cells, lemmas }, if it can be read.
function loadTexts(file) {
  if (!lately.has(file)) lately.set(file, load(`texts_${file}`).then(([content]) => content));
  if (lately.size > MOST_KEPT) lately.delete(lately.keys().next().value);
  return lately.get(file);
}

const fileOf = (row) => documents.starts.findLastIndex((start) => start <= row.number);

// A document's text and cells. If they cannot be read, it has what the page knows, and is not `isWhole`.
function contentOf(row, loaded) {
  if (!loaded) return { text: row.opening ?? "", cells: row.cells ?? [], isWhole: false };
  const at = row.number - documents.starts[fileOf(row)];
  return { text: loaded.texts[at], cells: loaded.cells[at], lemmas: loaded.lemmas, isWhole: true };
}

const readDocument = async (row) => contentOf(row, fileOf(row) < 0 ? null : await loadTexts(fileOf(row)));

// Calls `use` with each row and its content, a file at a time, while `isWanted`. Returns whether all were whole.
async function readDocuments(some, use, isWanted = () => true) {
  let areWhole = true;
  for (const [file, own] of Map.groupBy(some.toSorted((a, b) => a.number - b.number), fileOf)) {
    const loaded = file < 0 ? null : await loadTexts(file);
    if (!isWanted()) break;
    areWhole &&= Boolean(loaded);
    for (const row of own) use(row, contentOf(row, loaded));
  }
  return areWhole;
}

function whatIsLacking() {
  if (documents.kind === "none") return "This run was trained with --no-texts, so it has no texts.";
  return `This page alone has only the documents' openings. Their whole texts are in the folder report_files, beside the run's own report.html.`;
}
