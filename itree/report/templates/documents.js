const PAGE = 12;
const under = (topic) => {
  const ids = new Set(topics.filter((each) => pathOf(each).includes(topic)).map((each) => each.id));
  return data.documents.filter(([, main]) => ids.has(main));
};
const trail = (topic) => pathOf(topic).map((each) => label(each)).join(" › ");

function listedDocuments() {
  const wanted = terms(asked("doc")), rows = asked("under") ? under(selected()) : data.documents;
  return wanted.length ? rows.filter(([id, , , opening]) => wanted.every((term) => fold(`${id} ${opening}`).includes(term))) : rows;
}

function drawDocuments() {
  const rows = listedDocuments(), last = Math.max(Math.ceil(rows.length / PAGE) - 1, 0);
  const page = Math.min(Math.max(parseInt(asked("page")) || 0, 0), last), first = page * PAGE;
  byId("documents").replaceChildren(...rows.slice(first, first + PAGE).map(([id, main, weight, opening]) => make("tr", {},
    make("td", {}, word(id), make("div", { className: "quiet", dir: "auto" }, opening)),
    make("td", {}, main < 0 ? "no known word" : link(topicOf.get(main), trail(topicOf.get(main)))),
    make("td", {}, main < 0 ? "" : `${weight}%`))));
  roving(byId("documents"), ".link");
  byId("range").textContent = `${Math.min(first + 1, rows.length)}–${Math.min(first + PAGE, rows.length)} of ${count(rows.length)}.`;
  for (const [id, next] of [["previous", page - 1], ["next", page + 1]]) {
    const possible = next >= 0 && next <= last;
    byId(id).ariaDisabled = String(!possible); // a button that was disabled would lose the focus
    byId(id).onclick = () => possible && go({ page: next || "" }, { replace: true });
  }
  byId("document-search").value = asked("doc");
  byId("only-selected").checked = Boolean(asked("under"));
}

// Text that a spreadsheet would run as a formula gets a leading apostrophe.
function saveDocuments(name, rows) {
  const cell = (text) => `"${text.replace(/^[=+\-@\t\r](?![\d.]*$)/, "'$&").replaceAll('"', '""')}"`;
  const lines = rows.map(([id, main, weight, opening]) => [cell(id), main < 0 ? "" : main, main < 0 ? "" : weight / 100, cell(opening)].join(","));
  download(name, ["doc,topic,weight,opening", ...lines, ""].join("\n"));
}

searchBox("document-search", "doc", { page: "" });
byId("only-selected").onchange = (event) => go({ under: event.target.checked ? 1 : "", page: "" });
byId("save-documents").onclick = () => saveDocuments("topic-documents.csv", listedDocuments());
