// The pending names and merges, by label. They are kept in the browser's storage.
const STORAGE_KEY = `itree-class-edits-${data.identity}`;
const edits = { name: new Map(), merge: new Map() };
try {
  for (const [kind, pairs] of JSON.parse(localStorage.getItem(STORAGE_KEY)) ?? []) edits[kind] = new Map(pairs);
} catch { /* a notebook's frame has no storage */ }

const heirOf = (label) => (edits.merge.has(label) ? heirOf(edits.merge.get(label)) : label);
const nameOf = (label) => edits.name.get(label) ?? label;

function setEdit(kind, label, value) {
  if (value) edits[kind].set(label, value);
  else edits[kind].delete(label);
  try {
    localStorage.setItem(STORAGE_KEY, JSON.stringify(Object.entries(edits).map(([key, map]) => [key, [...map]])));
  } catch { /* as above */ }
  render();
}

function editForm(each) {
  const name = make("input", { id: "name", value: edits.name.get(each.label) ?? "", placeholder: each.label, autocomplete: "off", disabled: edits.merge.has(each.label) });
  name.onchange = () => {
    const text = name.value.replace(/[\s\p{Cc}]+/gu, " ").trim().toWellFormed();
    const owner = classes.find((other) => other !== each && !edits.merge.has(other.label) && nameOf(other.label) === text);
    name.setCustomValidity(owner ? `Class ${owner.label} has that name. Merge the two, or choose another.` : "");
    // The page is drawn again only once the focus has moved on.
    if (name.reportValidity()) setTimeout(() => setEdit("name", each.label, text));
  };
  const isBelow = (label) => label === each.label || (edits.merge.has(label) && isBelow(edits.merge.get(label)));
  const others = classes.filter((other) => !isBelow(other.label) && (!data.split || other.tag === each.tag));
  const merge = make("select", { id: "merge", onchange: () => setEdit("merge", each.label, merge.value) }, make("option", { value: "" }, "no other class"),
    others.map((other) => make("option", { value: other.label }, `${nameOf(other.label)}: ${commonest(other, 4).join(" ")}`)));
  merge.value = edits.merge.get(each.label) ?? "";
  return make("div", { className: "form" }, make("label", {}, "Name", name), make("label", {}, "Merge into", merge));
}

function asToml() {
  const quoted = (text) => JSON.stringify(text).replaceAll("\x7f", "\\u007f");
  const groups = [...Map.groupBy(edits.merge.keys(), heirOf)].map(([heir, members]) => `[${[heir, ...members].map(quoted).join(", ")}]`);
  const names = [...edits.name].filter(([label]) => !edits.merge.has(label)).map((pair) => pair.map(quoted).join(" = "));
  return [...(groups.length ? [`merge = [${groups.join(", ")}]`] : []), ...(names.length ? ["[name]", ...names] : [])].map((line) => `${line}\n`).join("");
}

function drawEdits() {
  const toml = asToml(), discard = () => {
    edits.name.clear();
    edits.merge.clear();
    setEdit("name", "", "");
  };
  byId("edits").hidden = !toml;
  fill(byId("edits"), make("h3", {}, "Your edits"), make("pre", {}, toml),
    quiet("Save them, and run ", make("code", {}, "itree edit RUN EDITS.toml -o NEW_RUN"), " to write a run that has them."),
    make("div", { className: "tools" },
      make("button", { id: "save-edits", onclick: () => download("EDITS.toml", [toml]) }, "Save EDITS.toml"),
      make("button", { id: "discard-edits", onclick: discard }, "Discard them")));
}
