// By id. `merge` leads from a topic to the one that takes it in.
const edits = { name: new Map(), move: new Map(), merge: new Map(), drop: new Set() };

function asToml() {
  const table = (map) => `{ ${[...map].map(([id, value]) => `${id} = ${JSON.stringify(value)}`).join(", ")} }`;
  const groups = Map.groupBy(edits.merge.keys(), (id) => edits.merge.get(id));
  const lines = {
    merge: JSON.stringify([...groups].map(([first, others]) => [first, ...others])),
    drop: JSON.stringify([...edits.drop]), name: table(edits.name), move: table(edits.move),
  };
  return Object.entries(lines).filter(([kind]) => edits[kind].size).map(([kind, value]) => `${kind} = ${value}\n`).join("");
}

function drawEdits() {
  byId("toml").textContent = asToml();
  byId("edits").hidden = !asToml();
}

// The form offers only what `itree edit` will take: no cycle, and nothing that another edit removes.
function editForm(topic) {
  const { id } = topic, isGone = (other) => edits.drop.has(other) || edits.merge.has(other);
  const parentOf = (other) => edits.merge.get(other) ?? edits.move.get(other) ?? topicOf.get(other)?.parent;
  const isUnder = (other, steps = topics.length) => other === id || (topicOf.has(other) && steps > 0 && isUnder(parentOf(other), steps - 1));
  const isNeeded = [...edits.merge.values(), ...edits.move.values()].includes(id);
  const set = (kind, value) => {
    if (kind === "merge" || kind === "drop") for (const each of Object.values(edits)) each.delete(id);
    if (value === undefined) edits[kind].delete(id);
    else kind === "drop" ? edits.drop.add(id) : edits[kind].set(id, value);
    keepingFocus(render);
  };
  const menu = (kind, title, disabled, ...first) => {
    const others = topics.filter((other) => !isGone(other.id) && !isUnder(other.id)).map((other) => [other.id, `${other.id} ${label(other)}`]);
    const choices = [[undefined, "no change"], ...first, ...others];
    return make("label", {}, title, make("select", { id: `edit-${kind}`, disabled, onchange: (event) => set(kind, choices[event.target.selectedIndex][0]) },
      choices.map(([value, text]) => make("option", { value: value ?? "", selected: value === edits[kind].get(id) }, text))));
  };
  const rename = (event) => {
    const name = event.target.value.replace(/[\s\p{Cc}]+/gu, " ").trim().toWellFormed();
    name === (topic.name ?? "") ? edits.name.delete(id) : edits.name.set(id, name);
    [drawForest, drawPicture, drawEdits].forEach((each) => each());
  };
  return part("Correct it", make("div", { className: "form" },
    make("label", {}, "Name", make("input", { id: "edit-name", value: nameOf(topic) ?? "", disabled: isGone(id), oninput: rename })),
    menu("move", "Move under", isGone(id), ["root", "nothing: make it a root"]),
    menu("merge", "Merge into", isNeeded || edits.drop.has(id)),
    make("label", {}, "Drop", make("input", {
      id: "edit-drop", type: "checkbox", checked: edits.drop.has(id), disabled: isNeeded, onchange: (event) => set("drop", event.target.checked || undefined),
    }))));
}

byId("save-edits").onclick = () => download("EDITS.toml", asToml());
byId("clear-edits").onclick = () => {
  for (const each of Object.values(edits)) each.clear();
  render();
  byId("detail").focus();
};
