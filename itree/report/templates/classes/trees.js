// A whole sentence, in a box that scrolls. An arc stands one step above the highest inside it, and points at the dependent.
const ruler = Object.assign(make("canvas").getContext("2d"), { font: "14px system-ui" });

function drawTree([, , , number, focus]) {
  const [members, heads] = data.sentences[number], tokens = members.map((entry) => entries[entry]);
  let width = 0;
  const centres = tokens.map(([text, label]) => {
    const own = Math.max(ruler.measureText(text).width, 0.8 * ruler.measureText(label).width, 14) + 14;
    width += own;
    return width - own / 2;
  });
  const arcs = heads.map((head, at) => ({ at, head, low: Math.min(at, head), high: Math.max(at, head) }))
    .filter((arc) => arc.head >= 0).sort((a, b) => a.high - a.low - (b.high - b.low));
  for (const arc of arcs) {
    const inside = arcs.filter((inner) => inner.height && inner.low >= arc.low && inner.high <= arc.high);
    arc.height = 1 + Math.max(0, ...inside.map((inner) => inner.height));
  }
  const base = 11 * Math.max(0, ...arcs.map((arc) => arc.height)) + 28;
  const arrow = (at, line, isFocus) => draw("g", { class: isFocus ? "arc focus" : "arc" },
    draw("path", { d: line }), draw("polygon", { points: `${centres[at] - 3},${base - 4} ${centres[at] + 3},${base - 4} ${centres[at]},${base + 3}` }));
  const curves = arcs.map(({ at, head, height }) => {
    const from = centres[head] + 5 * Math.sign(at - head), peak = base - 4 - 14 * height;
    return arrow(at, `M${from} ${base}C${from} ${peak} ${centres[at]} ${peak} ${centres[at]} ${base - 4}`, at === focus || head === focus);
  });
  const roots = heads.map((head, at) => head < 0 && [
    arrow(at, `M${centres[at]} 13V${base}`, at === focus), draw("text", { class: "tag", x: centres[at], y: 10 }, "root"),
  ]);
  const links = tokens.map(([text, label], at) => linked(
    draw("a", { class: at === focus ? "word focus" : "word", "aria-label": `${text}, class ${label}` },
      draw("text", { x: centres[at], y: base + 18 }, text), draw("text", { class: "tag", x: centres[at], y: base + 32 }, label)),
    { class: label, q: text }));
  const tree = draw("svg", { class: "example", width, height: base + 38, role: "group" }, curves, roots, links);
  return make("div", { className: "scroll sentence", centre: centres[focus] }, roving(tree, ".word", links[focus]));
}

function centreTrees() {
  for (const box of document.querySelectorAll(".sentence")) box.scrollLeft = box.centre - box.clientWidth / 2;
}
