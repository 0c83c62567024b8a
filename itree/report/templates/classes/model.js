const { classes, entries, lemmas } = data;
const byLabel = new Map(classes.map((each) => [each.label, each]));
const commonest = (each, most) => each.words.slice(0, most).map(([text]) => text);
const selected = () => byLabel.get(asked("class")) ?? classes[0];

function link(label) {
  const each = byLabel.get(label);
  return each ? linkTo({ class: label }, "detail", make("b", {}, word(label)), words(commonest(each, 2))) : word(label);
}
