// The controls for the pending edits: a form for the selected topic, and a panel for them all.
function tryEdit(change, notice) {
  const fault = changeEdits(change);
  render();
  tell(notice, fault);
}

function editForm(topic) {
  const { id } = topic, gone = isGone(edits, id);
  const set = (kind, value) => tryEdit((plan) => {
    if (value === undefined) delete plan[kind][id];
    else plan[kind][id] = value;
  }, "edit-fault");
  const menu = (kind, title, disabled, offered) => {
    const choices = [[undefined, "no change"], ...offered], chosen = edits[kind][id];
    if (!choices.some(([value]) => value === chosen)) choices.push([chosen, String(chosen)]);
    const options = choices.map(([value, text]) => make("option", { value: value ?? "", selected: value === chosen }, text));
    const onchange = (event) => set(kind, choices[event.target.selectedIndex][0]);
    return make("label", {}, title, make("select", { id: `edit-${kind}`, disabled, onchange }, options));
  };
  const others = topics.filter((other) => !isGone(edits, other.id) && !plannedPath(edits, other.id).includes(id))
    .map((other) => [other.id, `${other.id} ${label(other)}`]);
  const rename = (event) => {
    const name = cleanName(event.target.value);
    const fault = changeEdits((plan) => {
      if (name === (topic.name ?? "")) delete plan.name[id];
      else plan.name[id] = name;
    }, `name-${id}`);
    // The form itself stays, with its caret.
    for (const each of [drawForest, drawPicture, drawEdits, drawTrends, drawDocuments, () => drawTitle(topic)]) each();
    tell("edit-fault", fault);
  };
  const splits = [["auto", "as many as its documents support"], ...[2, 3, 4, 5, 6, 8, 10].map((children) => [children, `${children} subtopics`])];
  const regroup = (event) => set("group", cleanName(event.target.value) || undefined);
  const onDrop = (event) => set("drop", event.target.checked || undefined);
  return part("Correct it", make("div", { className: "form" },
    make("label", {}, "Name", make("input", { id: "edit-name", value: ownName(edits, id), autocomplete: "off", oninput: rename })),
    menu("move", "Move under", gone, [["root", "nothing: make it a root"], ...others]),
    make("label", {}, "New parent", make("input", { id: "edit-group", value: edits.group[id] ?? "", disabled: gone, placeholder: "its name", onchange: regroup })),
    menu("merge", "Merge into", id in edits.drop, others),
    data.canSplit && menu("split", "Split into", gone, splits),
    make("label", {}, "Drop", make("input", { id: "edit-drop", type: "checkbox", checked: id in edits.drop, onchange: onDrop }))),
  make("div", { id: "edit-fault", role: "alert" }));
}

function drawEdits() {
  const toml = asToml();
  fill(byId("toml"), toml || "No edits are pending.");
  fill(byId("edits-notice"));
  const toEdits = make("button", { onclick: () => reveal(byId("edits")) }, "See and save them");
  byId("pending").hidden = !toml;
  fill(byId("pending"), `Pending edits: ${pendingCount()}. `, isRearranged() && "The forest and the lists show them; words, charts and scores are still the run's. ", toEdits);
  fill(byId("kept"), isStored ? "This browser keeps them until you discard them." : "This browser cannot keep them, so save them before you leave.");
  for (const [id, isPossible] of [["save-edits", toml], ["clear-edits", toml], ["undo-edit", earlierEdits.length]]) {
    byId(id).ariaDisabled = String(!isPossible); // a button that was disabled would lose the focus
  }
  for (const kind of ["levels", "leaves"]) byId(`edit-${kind}`).value = edits[kind] ?? "";
}

for (const kind of ["levels", "leaves"]) {
  byId(`edit-${kind}`).onchange = ({ target }) => tryEdit((plan) => { plan[kind] = Math.max(parseInt(target.value) || 0, 0) || null; }, "edits-notice");
}
byId("save-edits").onclick = () => asToml() && download("EDITS.toml", [asToml()]);
byId("clear-edits").onclick = () => tryEdit((plan) => Object.assign(plan, noEdits()), "edits-notice");
byId("undo-edit").onclick = () => {
  undoEdit();
  render();
};
byId("load-edits").onclick = () => byId("edits-file").click();
byId("edits-file").onchange = async ({ target }) => {
  const [file] = target.files;
  try {
    const loaded = fromToml(await file.text()), earlier = asToml();
    tryEdit((plan) => Object.assign(plan, loaded), "edits-notice");
    if (earlier && earlier !== asToml()) tell("edits-notice", "The file's edits replaced those that were pending. Undo brings them back.");
  } catch (error) {
    tell("edits-notice", word(file.name), `was not loaded: ${error.message.split("\n")[0]}.`);
  }
  target.value = "";
};
addEventListener("storage", ({ key }) => { // the same page in another tab
  if (key !== STORAGE_KEY) return;
  restoreEdits();
  render();
});
addEventListener("beforeunload", (event) => { if (!isStored && asToml()) event.preventDefault(); });
