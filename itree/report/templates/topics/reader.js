// One document in full, with the words marked that speak for its topic.
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]/u, LONGEST_UNSPACED = 8, FIRST_WEIGHTS = 5;

// The [start, end] of each word or phrase of `text` that is one of `telling`.
function tellingSpans(text, telling, lemmas) {
  const spell = (found) => (documents.tokenized ? found.normalize() : found.replaceAll("İ", "i").toLocaleLowerCase(documents.locale).normalize("NFKC"));
  const tokens = [...text.matchAll(documents.tokenized ? /\S+/g : WORD)].map((found) => {
    const form = spell(found[0]);
    return { start: found.index, end: found.index + found[0].length, form: lemmas.get(form) ?? form };
  });
  const spans = [];
  for (let at = 0; at < tokens.length; at += 1) {
    const { start, end, form } = tokens[at], next = tokens[at + 1];
    if (next && /^[\s-]+$/.test(text.slice(end, next.start)) && telling.has(`${form}_${next.form}`)) {
      spans.push([start, next.end]);
      at += 1;
    } else if (telling.has(form)) spans.push([start, end]);
    else if (!documents.tokenized && UNSPACED.test(form)) spans.push(...longestMatches(text, start, end, telling));
  }
  return spans;
}

function longestMatches(text, start, end, telling) {
  const spans = [];
  while (start < end) {
    let stop = Math.min(start + LONGEST_UNSPACED, end);
    while (stop > start && !telling.has(text.slice(start, stop))) stop -= 1;
    if (stop > start) spans.push([start, stop]);
    start = Math.max(stop, start + 1);
  }
  return spans;
}

function marked(text, topic, lemmas = []) {
  const pieces = [];
  let done = 0;
  for (const [start, end] of tellingSpans(text, new Set(topic?.telling.map((each) => each.replace(" ", "_"))), new Map(lemmas))) {
    pieces.push(text.slice(done, start), make("mark", {}, text.slice(start, end)));
    done = end;
  }
  return [pieces, text.slice(done)];
}

const readLink = (number, topic, ...content) => linkTo({ read: number + 1, marks: topic?.id ?? "" }, null, content);
const trail = (topic) => plannedTrail(topic).map((each, at) => [at ? "› " : "", make(isGone(edits, each.id) ? "s" : "span", {}, link(each))]);

function allWeights({ weights }) {
  const rest = 1000 - weights.reduce((sum, [, weight]) => sum + weight, 0);
  const pairs = [...weights, ...(rest >= 10 ? [[null, rest]] : [])];
  const drawn = (some) => roving(bars(some, (weight) => percent(weight / 1000), (id) => (id === null ? "all other topics" : link(topicOf.get(id))), pairs[0][1]), ".link");
  return make("div", { id: "weights" }, drawn(pairs.slice(0, FIRST_WEIGHTS)),
    pairs.length > FIRST_WEIGHTS && make("details", {}, make("summary", {}, "Its other topics"), drawn(pairs.slice(FIRST_WEIGHTS))));
}

// Each passage under its own topic. Positions count characters, which JavaScript's strings do not.
function markedPassages(text, passages, chosen, lemmas) {
  const characters = Array.from(text);
  return passages.map(({ start, end, topic }) => make("section", { className: `passage${chosen && topic && plannedTrail(topic).includes(chosen) ? " chosen" : ""}` },
    quiet(topic ? link(topic) : "no topic"), marked(characters.slice(start, end).join(""), topic, lemmas)));
}

let openerId, shownDocument;

// The link that opened the reader has been drawn again since, so the browser cannot do this.
const returnFocus = () => (byId(openerId) ?? byId("document-list")).focus();

async function drawReader() {
  const reader = byId("reader"), wanted = asked("read"), number = Number(wanted) - 1;
  if (!reader.open && wanted) [openerId, shownDocument] = [document.activeElement.id, null];
  if (!wanted && reader.open) {
    reader.close();
    returnFocus();
  }
  if (!wanted) return;
  if (number >= rows.length) await loadAllRows();
  const quoted = topics.flatMap((topic) => topic.documents).find((each) => each.number === number);
  const row = rows[number] ?? (quoted && { number, id: quoted.doc });
  const { text, cells, lemmas, isWhole } = row ? await readDocument(row) : {};
  if (asked("read") !== wanted) return;
  if (!row) fill(byId("reading"), warning("This page has no document number ", word(wanted)));
  else {
    const topic = topicNamed(asked("marks")) ?? row.topic, shown = isWhole ? text : quoted?.text ?? text;
    const isCut = isWhole && row.passages;
    const columns = documents.columns.map((name, at) => cells[at] && [make("dt", {}, word(name)), make("dd", { dir: "auto" }, cells[at])]);
    document.title = `${row.id} · ${pageTitle}`;
    keepingFocus(() => fill(byId("reading"),
      make("h3", {}, word(row.id)),
      row.topic ? [quiet(trail(row.topic)), allWeights(row)] : row.reason && quiet(`No topic: ${row.reason}.`),
      "codes" in row && codeForm(row),
      make("dl", { className: "cells quiet" }, columns.filter(Boolean)),
      !isWhole && warning(whatIsLacking()),
      isWhole && documents.kind === "counts" && quiet("The run was given counts and no texts. These are the document's words."),
      isWhole && documents.kind === "excerpts" && quiet("Where a text ends in …, the run stores no more of it. Resume the run with its corpus to store the rest."),
      make("div", { id: "text", dir: "auto" }, isCut ? markedPassages(text, row.passages, topicNamed(asked("marks")), lemmas) : marked(shown, topic, lemmas))));
    const areMarked = byId("text").querySelector("mark");
    if (areMarked) byId("reading").append(quiet("Marked words are at least twice as common in ", isCut ? "their passage's topic " : link(topic), "as in the rest of the corpus."));
  }
  if (shownDocument === wanted) return;
  shownDocument = wanted;
  if (!reader.open) reader.showModal();
  reader.scrollTop = 0;
  reader.querySelector(".passage.chosen")?.scrollIntoView({ block: "center" });
}

byId("close-reader").onclick = () => byId("reader").close();
byId("reader").onclose = () => {
  if (!asked("read") || byId("reader").open) return;
  go({ read: "", marks: "" });
  returnFocus();
};
