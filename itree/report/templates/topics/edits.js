// The pending edits, by id. They are kept in the browser's storage, with the earlier states that Undo goes back to.
// `merge` leads from a topic to the one that takes it in. What a dropped or merged topic had pending stays, unused.
// `group` has the name of a topic's new parent, and `code` a document's topics.
const noEdits = () => ({ name: {}, move: {}, merge: {}, drop: {}, split: {}, group: {}, code: {}, levels: null, leaves: null, drafted_by: null });
const STORAGE_KEY = `itree-edits-${data.identity}`, MOST_UNDONE = 100;
let edits = noEdits(), earlierEdits = [], lastField = null, isStored = true;

function restoreEdits() {
  try {
    [edits, earlierEdits] = JSON.parse(localStorage.getItem(STORAGE_KEY)) ?? [noEdits(), []];
  } catch {
    isStored = false;
  }
}

function storeEdits() {
  try {
    localStorage.setItem(STORAGE_KEY, JSON.stringify([edits, earlierEdits]));
    isStored = true;
  } catch {
    isStored = false;
  }
}

// Returns why the change is refused, if it is. Keystrokes in one `field` are undone together.
function changeEdits(change, field = null) {
  const next = structuredClone(edits);
  change(next);
  const fault = faultOf(next);
  if (fault || JSON.stringify(next) === JSON.stringify(edits)) return fault;
  if (field === null || field !== lastField) earlierEdits = [...earlierEdits.slice(1 - MOST_UNDONE), edits];
  [edits, lastField] = [next, field];
  storeEdits();
  return null;
}

function undoEdit() {
  [edits, lastField] = [earlierEdits.pop() ?? edits, null];
  storeEdits();
}

const isGone = (plan, id) => id in plan.drop || id in plan.merge;

// Undefined if the merges go round in a circle.
function heirOf(plan, id) {
  for (let steps = 0; steps <= topics.length; steps += 1) {
    if (!(id in plan.merge) || id in plan.drop) return id;
    id = plan.merge[id];
  }
}

const ownName = (plan, id) => plan.name[id] ?? topicOf.get(id).name ?? "";

// A topic with no name takes the pending one of a topic that is merged into it.
function plannedName(plan, id) {
  const giver = Object.keys(plan.merge).find((member) => plan.name[member] && heirOf(plan, Number(member)) === id);
  return ownName(plan, id) || (plan.name[giver] ?? "");
}

// As `itree edit` will have it. A merged topic hangs where its heir did, or above any member that the heir was under.
function plannedParent(plan, id) {
  if (id in plan.merge && !(id in plan.drop)) return heirOf(plan, id);
  if (id in plan.move && !(id in plan.drop)) return plan.move[id] === "root" ? null : heirOf(plan, plan.move[id]);
  let { parent } = pathOf(topicOf.get(id)).find((above) => heirOf(plan, above.id) === id);
  while (parent in plan.drop) parent = topicOf.get(parent).parent;
  return parent === null ? null : heirOf(plan, parent);
}

// The ids from a topic up to its root. In a cycle, it stops once it is longer than any path could be.
function plannedPath(plan, id) {
  const path = [];
  for (; id !== null && path.length <= topics.length; id = plannedParent(plan, id)) path.push(id);
  return path;
}

const plannedTrail = (topic) => plannedPath(edits, topic.id).reverse().map((id) => topicOf.get(id));
const plannedSubtree = (topic) => new Set(topics.filter((each) => plannedTrail(each).includes(topic)));
const isRearranged = () => [edits.move, edits.merge, edits.drop].some((kind) => Object.keys(kind).length);
const pendingCount = () => Object.values(edits).reduce((sum, kind) => sum + (typeof kind === "object" ? Object.keys(kind ?? {}).length : Number(typeof kind === "number")), 0);

// The topic above this one whose split would replace it, if any.
const splitAbove = (plan, id) => plannedPath(plan, id).slice(1).find((above) => above in plan.split && !isGone(plan, above));

function faultOf(plan) {
  const ids = topics.map((topic) => topic.id), staying = ids.filter((id) => !isGone(plan, id));
  if (ids.some((id) => heirOf(plan, id) === undefined)) return "Those merges go round in a circle.";
  if (!staying.length) return "One topic must stay.";
  const moved = staying.filter((id) => id in plan.move), merged = ids.filter((id) => id in plan.merge && !(id in plan.drop));
  const needed = [...moved.map((id) => plan.move[id]), ...merged.map((id) => plan.merge[id])].find((id) => id in plan.drop);
  if (needed !== undefined) return `Topic ${needed} cannot be dropped while another is moved or merged there.`;
  const code = Object.values(plan.code).flat().find((id) => id in plan.drop);
  if (code !== undefined) return `Topic ${code} cannot be dropped while a document is coded with it.`;
  const twice = moved.find((id) => id in plan.group);
  if (twice !== undefined) return `Topic ${twice} cannot both be moved and get a new parent.`;
  const looped = staying.find((id) => plannedPath(plan, id).length > topics.length);
  if (looped !== undefined) return `That would put topic ${plannedPath(plan, looped).at(-1)} under itself. Change the other move or merge first.`;
  const replaced = staying.find((id) => (id in plan.split || plannedName(plan, id)) && splitAbove(plan, id) !== undefined);
  if (replaced === undefined) return null;
  return `A split of topic ${splitAbove(plan, replaced)} replaces its subtopics, so topic ${replaced} cannot also be named or split.`;
}

function asToml() {
  const stays = ([id]) => !isGone(edits, id), cells = (pairs) => pairs.map(([id, value]) => `${id} = ${JSON.stringify(value)}`);
  const table = (pairs) => pairs.length > 0 && `{ ${cells(pairs).join(", ")} }`;
  const list = (items) => items.length > 0 && JSON.stringify(items);
  const merged = Object.keys(edits.merge).filter((id) => !(id in edits.drop)).map(Number);
  const groups = [...Map.groupBy(merged, (id) => heirOf(edits, id))].map(([heir, members]) => [heir, ...members]);
  const names = topics.filter((topic) => nameOf(topic) !== (topic.name ?? "")).map((topic) => [topic.id, nameOf(topic)]).filter(stays);
  const lines = {
    merge: list(groups),
    drop: list(Object.keys(edits.drop).map(Number)),
    name: table(names),
    move: table(Object.entries(edits.move).filter(stays)),
    split: table(Object.entries(edits.split).filter(stays)),
    group: table([...Map.groupBy(Object.entries(edits.group).filter(stays), ([, name]) => name)].map(([name, own]) => [JSON.stringify(name), own.map(([id]) => Number(id))])),
    levels: edits.levels,
    leaves: edits.leaves,
    drafted_by: names.length > 0 && edits.drafted_by && JSON.stringify(edits.drafted_by),
  };
  const codes = cells(Object.entries(edits.code).map(([key, value]) => [JSON.stringify(key.slice(1)).replaceAll("\x7f", "\\u007f"), value]));
  const plain = Object.entries(lines).filter(([, value]) => value).map(([kind, value]) => `${kind} = ${value}`);
  return [...plain, ...(codes.length ? ["[code]", ...codes] : [])].map((line) => `${line}\n`).join("");
}

const cleanName = (text) => text.replace(/[\s\p{Cc}]+/gu, " ").trim().toWellFormed();

// Throws an error that says what is wrong with the file.
function fromToml(text) {
  const { merge = [], drop = [], name = {}, move = {}, split = {}, group = {}, code = {}, levels = null, leaves = null, drafted_by = null, ...rest } = TOML.parse(text);
  const check = (holds, fault) => { if (!holds) throw new Error(fault); };
  const known = (key) => {
    check(topicNamed(String(key)), `this run has no topic ${key}`);
    return Number(key);
  };
  const whole = (value, kind, least) => {
    check(value === null || (Number.isInteger(value) && value >= least), `${kind} must be a whole number from ${least}`);
    return value;
  };
  const byTopic = (values, read) => Object.fromEntries(Object.entries(values).map(([key, value]) => [known(key), read(value)]));
  check(!Object.keys(rest).length, `${Object.keys(rest)[0]} is no kind of edit`);
  check(Array.isArray(drop) && Array.isArray(merge) && merge.every(Array.isArray), "merge and drop must be lists");
  check([name, move, split, group, code].every((table) => typeof table === "object" && !Array.isArray(table)), "name, move, split, group and code must be tables");
  check([...Object.values(name), drafted_by ?? ""].every((value) => typeof value === "string"), "a name must be in quotation marks");
  const heirs = Object.fromEntries(merge.flatMap(([heir, ...members]) => members.map((member) => [known(member), known(heir)])));
  // As in `itree edit`, a member's move or split is its heir's.
  const ofHeirs = (values) => Object.fromEntries(Object.entries(values).map(([id, value]) => [heirs[id] ?? id, value]));
  return {
    name: byTopic(name, cleanName),
    move: ofHeirs(byTopic(move, (parent) => (parent === "root" ? parent : known(parent)))),
    merge: heirs,
    drop: Object.fromEntries(drop.map((id) => [known(id), true])),
    split: ofHeirs(byTopic(split, (children) => (children === "auto" ? children : whole(children, "a split", 2)))),
    group: Object.fromEntries(Object.entries(group).flatMap(([parent, ids]) => [ids].flat().map((id) => [known(id), cleanName(parent)]))),
    code: Object.fromEntries(Object.entries(code).map(([id, value]) => [codeKey(id), value === "model" ? value : [value].flat().map(known)])),
    levels: whole(levels, "levels", 1),
    leaves: whole(leaves, "leaves", 1),
    drafted_by,
  };
}

restoreEdits();
