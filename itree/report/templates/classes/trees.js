// A sentence, in a box that scrolls. An arc stands one step above the highest inside it, and points at the dependent.
const MOST_AROUND = 150; // words on either hand
const ruler = Object.assign(make("canvas").getContext("2d"), { font: "14px system-ui" });

function drawTree(place) {
  const whole = sentenceOf[place], start = Math.max(whole.start, place - MOST_AROUND), focus = place - start;
  const length = Math.min(whole.start + whole.length, place + MOST_AROUND) - start, places = Array.from({ length }, (_, at) => start + at);
  const tokens = places.map((at) => [entryOf(at).text, entryOf(at).label]), heads = places.map((at) => (headOf(at) ?? start - 1) - start);
  let width = 0;
  const centres = tokens.map(([text, label], at) => {
    const own = Math.max(ruler.measureText(text).width, 0.8 * ruler.measureText(nameOf(label)).width, 0.7 * ruler.measureText(relationOf(start + at)).width, 14) + 16;
    width += own;
    return width - own / 2;
  });
  const arcs = heads.map((head, at) => ({ at, head, low: Math.min(at, head), high: Math.max(at, head) }))
    .filter((arc) => arc.head >= 0 && arc.head < length).sort((a, b) => a.high - a.low - (b.high - b.low));
  for (const arc of arcs) {
    const inside = arcs.filter((inner) => inner.height && inner.low >= arc.low && inner.high <= arc.high);
    arc.height = 1 + Math.max(0, ...inside.map((inner) => inner.height));
  }
  const highest = Math.max(0, ...arcs.map((arc) => arc.height)), step = Math.min(17, 240 / highest), base = step * highest + 28;
  const arrow = (at, line, isFocus, name) => draw("g", { class: isFocus ? "arc focus" : "arc" },
    draw("path", { d: line }), draw("polygon", { points: `${centres[at] - 3},${base - 4} ${centres[at] + 3},${base - 4} ${centres[at]},${base + 3}` }), name);
  const curves = arcs.map(({ at, head, height }) => {
    const from = centres[head] + 5 * Math.sign(at - head), peak = base - 4 - 1.3 * step * height;
    const name = draw("text", { class: "relation", x: (from + centres[at]) / 2, y: base - 0.97 * step * height }, relationOf(start + at));
    return arrow(at, `M${from} ${base}C${from} ${peak} ${centres[at]} ${peak} ${centres[at]} ${base - 4}`, at === focus || head === focus, name);
  });
  const roots = heads.map((_, at) => headOf(start + at) === null && [
    arrow(at, `M${centres[at]} 13V${base}`, at === focus), draw("text", { class: "tag", x: centres[at], y: 10 }, "root"),
  ]);
  const links = tokens.map(([text, label], at) => linked(
    draw("a", { class: at === focus ? "word focus" : "word", "aria-label": `${text}, class ${label}` },
      draw("text", { x: centres[at], y: base + 18 }, text), draw("text", { class: "tag", x: centres[at], y: base + 32 }, nameOf(label))),
    classView(label, { q: text, word: text })));
  const tree = draw("svg", { class: "example", width, height: base + 38, role: "group" }, curves, roots, links);
  return make("div", { className: "scroll sentence", centre: centres[focus] }, roving(tree, ".word", links[focus]));
}

function centreTrees(within = document) {
  for (const box of within.querySelectorAll(".sentence")) box.scrollLeft = box.centre - box.clientWidth / 2;
}
