const REACH = 14; // pixels, within which a pointer chooses a line
const colour = (number) => `var(--series-${number % 8})`;

function meter(share) {
  const bar = make("i");
  bar.style.width = `${Math.max(100 * share, 1.5)}%`;
  return make("span", { className: "meter" }, bar);
}

function bars(pairs, amount, label = word, full = 0) {
  const most = Math.max(full, ...pairs.map(([, size]) => size)) || 1;
  const cells = pairs.map(([name, size]) => [make("span", {}, label(name)), meter(size / most), make("span", { className: "quiet" }, amount(size))]);
  return pairs.length ? make("div", { className: "bars" }, cells) : quiet("none");
}

// Round values from at most `low` to at least `high`.
function ticks(low, high) {
  const span = high - low || Math.abs(high) || 1, power = 10 ** Math.floor(Math.log10(span / 4));
  const step = power * [1, 2, 5, 10].find((factor) => span / (factor * power) <= 5);
  const first = Math.floor(low / step), last = Math.max(Math.ceil(high / step), first + 1);
  return Array.from({ length: last - first + 1 }, (_, at) => Number(((first + at) * step).toPrecision(12)));
}

const hasInterval = ([, low]) => typeof low === "number";
const withInterval = (point, format) => format(point[0]) + (hasInterval(point) ? ` (${format(point[1])} to ${format(point[2])})` : "");

// Each of `series` has a `name`, `points` of [value, low, high], and perhaps a `link` and a `note`. It is drawn at the
// `width` that it will have, so that its text keeps its size. `pick` gives the address for a step, and any chosen series.
function lineChart({ id, width, steps, series, format, tickFormat = format, unit, shaded = 0, fromZero = false, pick }) {
  const values = series.flatMap((each) => each.points.flat()).filter((value) => value !== null);
  const marks = ticks(fromZero ? 0 : values.reduce((a, b) => Math.min(a, b)), values.reduce((a, b) => Math.max(a, b)));
  const left = 12 + 6.5 * Math.max(...marks.map((mark) => tickFormat(mark).length)), right = width - 8, top = 8, bottom = 178;
  const pitch = (right - left) / steps.length, x = (at) => left + (at + 0.5) * pitch;
  const y = (value) => bottom - (bottom - top) * (value - marks[0]) / (marks.at(-1) - marks[0]);
  const every = Math.ceil((16 + 6.5 * Math.max(...steps.map((step) => String(step).length))) / pitch);
  const fits = (at) => x(at) + 3.3 * String(steps[at]).length <= width && x(at) >= 3.3 * String(steps[at]).length;
  const axes = draw("g", { class: "axis" },
    shaded > 0 && draw("rect", { class: "shaded", x: left, y: top, width: Math.min(shaded, steps.length) * pitch, height: bottom - top }),
    marks.map((mark) => [
      draw("line", { x1: left, x2: right, y1: y(mark), y2: y(mark) }),
      draw("text", { x: left - 5, y: y(mark) + 4, "text-anchor": "end" }, tickFormat(mark)),
    ]),
    steps.map((step, at) => at % every === 0 && fits(at) && draw("text", { x: x(at), y: bottom + 15, "text-anchor": "middle" }, step)),
    draw("text", { x: (left + right) / 2, y: bottom + 30, "text-anchor": "middle" }, unit));

  const lines = series.map(({ points }, number) => {
    const edge = (column) => points.flatMap((point, at) => (point[column] === null ? [] : [[x(at), y(point[column])]]));
    const whiskers = () => points.map((point, at) => hasInterval(point) && draw("line", { x1: x(at), x2: x(at), y1: y(point[1]), y2: y(point[2]) }));
    return draw("g", { class: "series", style: `color: ${colour(number)}` },
      points.length > 1 && points.every(hasInterval) ? draw("polygon", { points: [...edge(1), ...edge(2).reverse()].join(" ") }) : whiskers(),
      draw("polyline", { points: edge(0).join(" ") }),
      pitch > 12 && edge(0).map(([cx, cy]) => draw("circle", { cx, cy, r: 2.5 })));
  });

  const singleOut = (number) => lines.forEach((line, other) => line.classList.toggle("faint", number !== null && other !== number));
  const hint = `Point at the chart, or use the arrow keys, for its values${pick ? "; click a line for its documents" : ""}.`;
  const readout = make("p", { className: "readout quiet", ariaLive: "polite" }, hint), cells = series.map(() => make("span", { className: "value" }));
  const choices = [null, ...series.keys()], hasChoices = pick && series.length > 1;
  let tapped, chosen = null;
  const columns = steps.map((step, at) => {
    const stated = () => series.map((each) => (typeof each.points[at]?.[0] === "number" ? withInterval(each.points[at], format) : "–"));
    const column = draw(pick ? "a" : "g", { id: `${id}-${at}`, class: "step", "aria-label": `${step}: ${stated().join("; ")}` },
      draw("rect", { x: x(at) - pitch / 2, y: top, width: pitch, height: bottom - top }));
    const show = (number) => {
      chosen = hasChoices ? number : null;
      singleOut(chosen);
      fill(readout, make("b", {}, word(`${unit} ${step}`)), chosen === null ? series.length === 1 && stated() : [word(series[chosen].name), stated()[chosen]]);
      if (series.length > 1) stated().forEach((text, other) => fill(cells[other], text));
    };
    const nearest = ({ clientY }) => {
      const gaps = series.map(({ points }) => Math.abs(y(points[at]?.[0]) + chart.getBoundingClientRect().top - clientY));
      return Math.min(...gaps) < REACH ? gaps.indexOf(Math.min(...gaps)) : null;
    };
    for (const name of ["pointermove", "pointerdown"]) column.addEventListener(name, (event) => show(nearest(event)));
    column.addEventListener("focus", () => show(chosen));
    for (const name of ["pointerleave", "blur"]) column.addEventListener(name, () => singleOut(null));
    if (!pick) return column;
    column.addEventListener("keydown", (event) => {
      const move = hasChoices && { ArrowDown: 1, ArrowUp: -1 }[event.key];
      if (!move) return;
      event.preventDefault();
      show(choices.at((choices.indexOf(chosen) + move) % choices.length));
    });
    // A finger cannot hover, so its first tap only shows the values.
    linked(column, pick(step, null)).onclick = (event) => {
      if (event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      if (event.pointerType !== "touch" || tapped === column) return visit(pick(step, chosen), "document-list");
      tapped = column;
      readout.append(" Tap again for the documents.");
    };
    return column;
  });
  const legend = (series.length > 1 || series[0].note) && make("ul", { className: "legend" }, series.map((each, number) => {
    const item = make("li", {}, make("i", { style: `background: ${colour(number)}` }), each.link ?? word(each.name), cells[number], each.note && quiet(each.note));
    for (const [event, isOn] of Object.entries({ pointerenter: true, focusin: true, pointerleave: false, focusout: false })) {
      item.addEventListener(event, () => singleOut(isOn ? number : null));
    }
    return item;
  }));
  const chart = draw("svg", { class: "trend", width, height: bottom + 36, role: "group", "aria-label": `By ${unit}` }, axes, lines, columns);
  return make("div", { className: "chart" }, roving(chart, ".step"), readout, legend && roving(legend, ".link"));
}

// Rows of { label, point: [value, low, high], isClear } on one scale, which has a line at zero.
function intervalChart(rows, format) {
  const values = [0, ...rows.flatMap((row) => row.point).filter((value) => value !== null)];
  const low = Math.min(...values), span = Math.max(...values) - low || 1, x = (value) => `${3 + 94 * (value - low) / span}%`;
  const cells = rows.map(({ label, point, isClear = true }) => make("div", { className: isClear ? "interval" : "interval unclear" },
    make("span", {}, label),
    draw("svg", { height: 16, width: "100%", "aria-hidden": "true" },
      draw("line", { class: "zero", x1: x(0), x2: x(0), y1: 0, y2: 16 }),
      hasInterval(point) && draw("line", { x1: x(point[1]), x2: x(point[2]), y1: 8, y2: 8 }),
      draw("circle", { cx: x(point[0]), cy: 8, r: 3.5 })),
    make("span", { className: "quiet" }, withInterval(point, format), isClear ? "" : ", may be chance")));
  return roving(make("div", {}, cells), ".link");
}

// `cells` are [row, column, share]. A large table has no room for its names.
function heatMap({ id, cells, sizes, ...chart }, room) {
  const [rows, columns] = [chart.rows, chart.columns].map((names, side) => names.map((name, at) => `${name} (${sizes[side][at]})`));
  const size = Math.min(14, room / Math.max(rows.length, columns.length)), isNamed = size > 10;
  const margin = (names) => (isNamed ? 8 + 6.5 * Math.max(...names.map((name) => name.length)) : 1);
  const left = margin(rows), width = size * columns.length, height = size * rows.length;
  const names = isNamed && [
    rows.map((name, at) => draw("text", { x: left - 4, y: size * at + 11, "text-anchor": "end" }, name)),
    columns.map((name, at) => draw("text", { transform: `translate(${left + size * at + 3} ${height + 4}) rotate(90)` }, name)),
  ];
  const readout = make("p", { className: "readout quiet", ariaLive: "polite" }, "Point at a cell, or use the arrow keys, for its value.");
  const marks = cells.map(([row, column, share], at) => {
    const stated = `${rows[row]}, ${columns[column]}: ${percent(share)}`;
    const mark = draw("rect", { id: `${id}-${at}`, class: "cell", x: left + size * column, y: size * row, width: size, height: size, "fill-opacity": share, "aria-label": stated });
    for (const event of ["pointerenter", "focus"]) mark.addEventListener(event, () => fill(readout, word(stated)));
    return mark;
  });
  const map = draw("svg", { class: "heat", width: left + width + 1, height: height + margin(columns), role: "group" },
    draw("rect", { class: "frame", x: left, width, height }), names, marks);
  return [make("div", { className: "scroll" }, roving(map, ".cell")), make("p", { className: "scale quiet" }, "0%", make("i"), "100%. Sizes are in brackets."), readout];
}
