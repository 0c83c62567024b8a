// Shares over time and by group: for one topic, and for the whole forest.
const dates = data.divisions.find((division) => division.isDate), groups = data.divisions.filter((division) => !division.isDate);
const finely = (share) => `${(100 * share).toFixed(1)}%`;
const signedPoints = (share) => `${share < 0 ? "−" : "+"}${Math.abs(100 * share).toFixed(1)}`;
const MOST_GROUPS = 20;

function trendOf({ id }) {
  const point = dates.changes[id], isClear = hasInterval(point) && (point[1] > 0 || point[2] < 0);
  return `Trend: ${withInterval(point, signedPoints)} points${isClear ? "" : ", may be chance"}`;
}

function timeChart(id, width, some) {
  const drawn = some.filter((topic) => topic.id in dates.shares);
  if (!drawn.length) return quiet("The run's prevalence.csv has these shares.");
  const series = drawn.map((topic) => ({ name: label(topic), link: link(topic), points: dates.shares[topic.id], note: id !== "subjects" && dates.values.length > 1 && trendOf(topic) }));
  const pick = (period, line) => listing(drawn[drawn.length === 1 ? 0 : line], { [dates.by]: period });
  const tickFormat = (share) => `${Number((100 * share).toPrecision(3))}%`;
  return lineChart({ id, width, steps: dates.values, series, format: finely, tickFormat, unit: dates.by, fromZero: true, pick });
}

function topicShares(topic, width) {
  const titled = (title, points) => `${title}${points?.some(hasInterval) ? ", with 95% intervals" : ""}`;
  const byGroup = ({ by, values, shares }) => {
    const all = values.map((value, at) => ({ label: linkTo(listing(topic, { [by]: value }), "document-list", word(value)), point: shares[topic.id][at] }));
    const largest = all.sort((a, b) => b.point[0] - a.point[0]).slice(0, MOST_GROUPS);
    return part(titled(`Its share by ${by}${all.length > MOST_GROUPS ? `: the ${MOST_GROUPS} highest` : ""}`, shares[topic.id]), intervalChart(largest, finely));
  };
  return [
    dates && part(titled("Its share over time", dates.shares[topic.id]), timeChart("own-trend", width, [topic])),
    groups.filter(({ shares }) => topic.id in shares).map(byGroup),
  ];
}

function differences({ by, values, largest, clear, hasIntervals }) {
  const chart = intervalChart(largest.map(([value, id, isClear, ...point]) => ({
    label: [linkTo(listing(topicOf.get(id), { [by]: value }), "document-list", make("b", {}, word(value))), "· ", link(topicOf.get(id))], point, isClear,
  })), signedPoints);
  let verdict = `${count(clear)} ${clear === 1 ? "difference is" : "differences are"} clear.`;
  if (!clear) verdict = hasIntervals ? "No difference is clear: all of these may be chance." : "No difference is clear: too little is known to give intervals.";
  return [
    make("h3", {}, "By ", word(by)),
    make("p", { className: "verdict" }, verdict),
    quiet("A group's share of a topic less that of all other documents, in points, the largest first. The 95% intervals hold for all topics and groups at once."),
    chart,
    roving(quiet("All documents of: ", values.slice(0, 5 * MOST_GROUPS).map((value) => linkTo(listing(null, { [by]: value }), "document-list", word(value)))), ".link"),
  ];
}

function drawTrends() {
  for (const [key, ids] of Object.entries(dates?.charts ?? {})) {
    const place = byId(`trend-${key}`);
    fill(place, ids.length ? timeChart(key, place.clientWidth, ids.map((id) => topicOf.get(id))) : quiet("None."));
  }
  groups.forEach((group, at) => fill(byId(`group-${at}`), differences(group)));
}
