// The forest as the run has it.
const { topics } = data;
const topicOf = new Map(topics.map((topic) => [topic.id, Object.assign(topic, { children: [], total: 0 })]));
const pathOf = (topic) => (topic.parent === null ? [topic] : [...pathOf(topicOf.get(topic.parent)), topic]);
for (const topic of topics) {
  topicOf.get(topic.parent)?.children.push(topic);
  for (const above of pathOf(topic)) above.total += topic.weight;
}

const topicNamed = (text) => (/^\d+$/.test(text) ? topicOf.get(Number(text)) : undefined);
const selected = () => topicNamed(asked("topic")) ?? topics.find((topic) => topic.parent === null);
const nameOf = (topic) => plannedName(edits, topic.id);
const label = (topic) => nameOf(topic) || topic.label;
const opening = (topic) => ({ topic: topic.id, read: "", list: "" });
const link = (topic, text = label(topic)) => linkTo(opening(topic), "detail", word(text));

// The address of the documents under a topic, if one is given, that have these values of the dates and groups.
function listing(topic, values = {}) {
  const filters = Object.fromEntries(data.divisions.map(({ by }) => [`in-${by}`, Object.hasOwn(values, by) ? values[by] : ""]));
  return { list: 1, under: topic?.id ?? "", doc: "", page: "", read: "", only: "", ...filters };
}
