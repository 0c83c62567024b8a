const { classes, sentences, examples } = data;
const byLabel = new Map(classes.map((each) => [each.label, each]));
const largest = Math.max(...classes.map((each) => each.size));
const commonest = (each, count) => each.words.slice(0, count).map(([text]) => text);
let selected = classes[0];

function link(label) {
  const each = byLabel.get(label);
  if (!each) return word(label);
  return make("button", { className: "link", onclick: () => select(each, true) }, make("b", {}, word(label)), commonest(each, 2).map((text) => word(text)));
}

function drawList() {
  const text = query();
  const hits = classes.filter((each) => [each.label, ...commonest(each)].some((name) => matches(name, text)));
  byId("list").replaceChildren(...hits.map((each) => {
    const words = commonest(each).filter((name, at) => at < 7 || (text && matches(name, text)));
    each.row = make("div", { className: `row${each === selected ? " selected" : ""}` },
      make("button", { className: "name", onclick: () => select(each, true) },
        make("b", { className: "label" }, word(each.label, text)), words.map((name) => word(name, text))),
      meter(each.size / largest), make("span", { className: "size quiet" }, each.size.toLocaleString("en")));
    return each.row;
  }));
  byId("found").textContent = text ? `${hits.length} of ${classes.length} classes have it in their name or top words.` : "";
}

function draw(tag, attributes, text = "") {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return element;
}

// An arc stands one step above the highest arc inside it, and a dot marks the dependent.
function drawTree([number, focus]) {
  const words = sentences[number];
  const ruler = Object.assign(make("canvas").getContext("2d"), { font: "14px system-ui" });
  let width = 0;
  const centres = words.map(([text, label]) => {
    const own = Math.max(ruler.measureText(text).width, 0.8 * ruler.measureText(label).width) + 16;
    return (width += own) - own / 2;
  });
  const arcs = words.map(([, , head], at) => ({ at, head, low: Math.min(at, head), high: Math.max(at, head) }))
    .filter((arc) => arc.head in words).sort((a, b) => a.high - a.low - (b.high - b.low));
  for (const arc of arcs) {
    arc.height = 1 + Math.max(0, ...arcs.filter((inner) => inner.height && inner.low >= arc.low && inner.high <= arc.high).map((inner) => inner.height));
  }
  const base = 11 * Math.max(0, ...arcs.map((arc) => arc.height)) + 8;
  const svg = draw("svg", { width, height: base + 36, role: "img", "aria-label": words.map(([text]) => text).join(" ") });
  for (const { at, head, height } of arcs) {
    const from = centres[head] + 4 * Math.sign(at - head), to = centres[at], peak = base - 14 * height;
    const kind = at === focus || head === focus ? "focus" : "";
    svg.append(draw("path", { class: kind, d: `M${from} ${base}C${from} ${peak} ${to} ${peak} ${to} ${base}` }), draw("circle", { class: kind, cx: to, cy: base, r: 2.2 }));
  }
  words.forEach(([text, label], at) => svg.append(
    draw("text", { class: at === focus ? "focus" : "", x: centres[at], y: base + 17 }, text),
    draw("text", { class: "tag", x: centres[at], y: base + 31 }, label)));
  return make("div", { className: "scroll" }, svg);
}

function select(each, byUser) {
  selected = each;
  const apart = Object.entries(each.apart).filter(([, values]) => values.length);
  showDetail(each.row, byUser,
    make("h3", {}, "Class ", word(each.label)),
    make("p", { className: "quiet" }, `${each.size.toLocaleString("en")} words, ${each.types.toLocaleString("en")} of them distinct`,
      each.support === null ? null : ` · support: ${percent(each.support)} of the chains found it`),
    make("div", { className: "columns" }, apart.map(([name, values]) => part(`${name}, against the rest of ${each.tag}`, chips(values)))),
    part("Examples", examples[each.label].map(drawTree)),
    make("div", { className: "columns" },
      part("Words", bars(each.words)),
      make("div", {}, part("Heads", bars(each.heads, link)), part("Left dependents", bars(each.left, link)), part("Right dependents", bars(each.right, link))),
      part("Spelling of its distinct words", bars(each.spelling)),
      make("div", {}, Object.entries(each.gold).map(([column, tags]) => part(`Gold ${column}`, bars(tags))))));
}

byId("search").oninput = drawList;
drawList();
select(selected, false);
