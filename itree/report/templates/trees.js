// An arc stands one step above the highest arc inside it, and its arrow points at the dependent.
function drawTree([, , , number, focus]) {
  const [members, heads] = data.sentences[number], row = members.map((entry) => data.entries[entry]);
  const ruler = Object.assign(make("canvas").getContext("2d"), { font: "14px system-ui" });
  let width = 0;
  const centres = row.map(([text, label]) => {
    const own = Math.max(ruler.measureText(text).width, 0.8 * ruler.measureText(label).width, 14) + 14;
    return (width += own) - own / 2;
  });
  const arcs = heads.map((head, at) => ({ at, head, low: Math.min(at, head), high: Math.max(at, head) }))
    .filter((arc) => arc.head >= 0).sort((a, b) => a.high - a.low - (b.high - b.low));
  for (const arc of arcs) {
    arc.height = 1 + Math.max(0, ...arcs.filter((inner) => inner.height && inner.low >= arc.low && inner.high <= arc.high).map((inner) => inner.height));
  }
  const base = 11 * Math.max(0, ...arcs.map((arc) => arc.height)) + 28;
  const arrow = (at, line, focused) => draw("g", { class: focused ? "arc focus" : "arc" },
    draw("path", { d: line }), draw("polygon", { points: `${centres[at] - 3},${base - 4} ${centres[at] + 3},${base - 4} ${centres[at]},${base + 3}` }));
  const curves = arcs.map(({ at, head, height }) => {
    const from = centres[head] + 5 * Math.sign(at - head), peak = base - 4 - 14 * height;
    return arrow(at, `M${from} ${base}C${from} ${peak} ${centres[at]} ${peak} ${centres[at]} ${base - 4}`, at === focus || head === focus);
  });
  const tops = heads.map((head, at) => head === -1 && [arrow(at, `M${centres[at]} 13V${base}`, at === focus), draw("text", { class: "tag", x: centres[at], y: 10 }, "root")]);
  const buttons = row.map(([text, label], at) => {
    const button = draw("g", { class: at === focus ? "word focus" : "word", role: "button", "aria-label": `${text}, class ${label}` },
      draw("text", { x: centres[at], y: base + 18 }, text), draw("text", { class: "tag", x: centres[at], y: base + 32 }, label));
    button.onclick = () => select({ class: label, q: text });
    button.onkeydown = (event) => {
      if (event.key !== " " && event.key !== "Enter") return;
      event.preventDefault();
      button.onclick();
    };
    return button;
  });
  return roving(draw("svg", { class: "example", width, viewBox: `0 0 ${width} ${base + 38}`, role: "group" }, curves, tops, buttons), ".word", buttons[focus]);
}
