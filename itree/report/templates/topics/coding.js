// A person's codes for documents: those that the run has, and those that are pending. An id gets a sign before it, so
// that none is taken for a property of all objects.
const codeKey = (id) => `#${id}`;
const whyLook = new Map(data.review);

// The topics' ids; or null if the model decides.
function codesOf(row) {
  const pending = edits.code[codeKey(row.id)];
  return pending === undefined ? row.codes : pending === "model" ? null : pending;
}

function setCodes(row, codes, notice) {
  tryEdit((plan) => {
    if (JSON.stringify(codes) === JSON.stringify(row.codes)) delete plan.code[codeKey(row.id)];
    else plan.code[codeKey(row.id)] = codes ?? "model";
  }, notice);
}

function codesNote(row) {
  const codes = codesOf(row), isPending = codeKey(row.id) in edits.code;
  if (!codes) return isPending ? make("span", { className: "flag pending" }, "back to the model") : whyLook.has(row.number) && make("span", { className: "flag" }, whyLook.get(row.number));
  return [make("span", { className: `flag${isPending ? " pending" : ""}` }, "coded by a person"), " ", codes.length ? codes.map((id) => link(topicOf.get(id))) : "none of these"];
}

// The choice replaces a document's codes, or with `adds` joins them.
function codeMenu(row, id, notice, adds = false) {
  const offered = topics.filter((topic) => !(topic.id in edits.drop)).map((topic) => [topic.id, `${"\u2003".repeat(topic.level - 1)}${topic.id} ${label(topic)}`]);
  const others = adds ? [] : [["none", "None of these"], ...(codesOf(row) ? [["model", "Let the model decide"]] : [])];
  const onchange = ({ target: { value } }) => {
    const kept = adds ? codesOf(row) ?? (row.topic ? [row.topic.id] : []) : [];
    setCodes(row, value === "model" ? null : value === "none" ? [] : [...new Set([...kept, Number(value)])].sort((a, b) => a - b), notice);
  };
  const title = adds ? "Add a code" : "Code as";
  return make("select", { id, className: "codes", ariaLabel: `${title}: ${row.id}`, onchange },
    [["", `${title}…`], ...others, ...offered].map(([value, text]) => make("option", { value }, text)));
}

const codeForm = (row) => [
  make("div", { className: "coding" }, codeMenu(row, "code-as", "code-fault"), codeMenu(row, "code-also", "code-fault", true), make("span", { id: "codes" }, codesNote(row))),
  make("div", { id: "code-fault", role: "alert" }),
];
