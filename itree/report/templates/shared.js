const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const percent = (share) => `${(100 * share).toFixed(share < 0.1 ? 1 : 0)}%`;
const count = (number) => number.toLocaleString("en");
const fold = (text) => text.toLowerCase().normalize();
const terms = (query) => fold(query).split(/[\s,]+/).filter(Boolean);

// Strings become text nodes, so a user's word is never markup.
const present = (children) => children.flat(Infinity).filter((child) => child !== null && child !== false);

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...present(children));
  return element;
}

function draw(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...present(children));
  return element;
}

const word = (text, hit = false) => [make("bdi", { className: hit === true ? "hit" : "" }, text), " "];
const words = (texts) => texts.map((text) => word(text));
const quiet = (...content) => make("p", { className: "quiet" }, content);
const part = (title, ...content) => make("div", {}, make("h4", {}, title), content);

function meter(share) {
  const fill = make("i");
  fill.style.width = `${Math.max(100 * share, 1.5)}%`;
  return make("span", { className: "meter" }, fill);
}

function bars(pairs, amount, label = word) {
  const most = Math.max(...pairs.map(([, size]) => size)) || 1;
  const cells = pairs.map(([name, size]) => [make("span", {}, label(name)), meter(size / most), make("span", { className: "quiet" }, amount(size))]);
  return pairs.length ? make("div", { className: "bars" }, cells) : quiet("none");
}

// All that is shown follows from the address, so links, Back and Forward agree with the page.
let view = new URLSearchParams(location.hash.slice(1));
let render;
const asked = (name) => view.get(name) ?? "";

function go(changes, { replace = false } = {}) {
  const before = String(view);
  for (const [name, value] of Object.entries(changes)) value === "" ? view.delete(name) : view.set(name, value);
  try {
    if (String(view) !== before) history[replace ? "replaceState" : "pushState"](null, "", `#${view}`);
  } catch { /* a notebook's frame has no address */ }
  keepingFocus(render);
}

function start(drawAll) {
  render = drawAll;
  onhashchange = () => { view = new URLSearchParams(location.hash.slice(1)); keepingFocus(render); };
  render();
}

// The first letter of a search is a step in the history, and the others amend it.
function searchBox(id, name, resets) {
  byId(id).oninput = () => go({ [name]: byId(id).value, ...resets }, { replace: Boolean(asked(name) && byId(id).value) });
}

// Whatever is drawn again has the id that it had. If it is gone, the details take the focus.
function keepingFocus(change) {
  const focused = document.activeElement;
  change();
  if (!focused.isConnected) (byId(focused.id) ?? byId("detail")).focus({ preventScroll: true });
}

// A group is one stop for Tab, and the arrow keys move inside it.
function roving(group, selector, current) {
  const items = [...group.querySelectorAll(selector)];
  const enter = (entered) => { for (const item of items) item.tabIndex = item === entered ? 0 : -1; };
  enter(items.includes(current) ? current : items[0]);
  for (const item of items) item.onfocus = () => enter(item);
  group.onkeydown = (event) => {
    const at = items.indexOf(document.activeElement);
    const next = { ArrowDown: at + 1, ArrowRight: at + 1, ArrowUp: at - 1, ArrowLeft: at - 1, Home: 0, End: items.length - 1 }[event.key];
    if (at < 0 || next === undefined || event.defaultPrevented || event.altKey) return;
    event.preventDefault();
    items[next]?.focus();
  };
  return group;
}

let shownKey;

function showDetail(key, ...content) {
  byId("detail").replaceChildren(...present(content));
  if (key === shownKey) return;
  byId("detail").scrollTop = 0;
  const row = document.querySelector(".row.selected");
  if (row) byId("list").scrollTop += Math.min(row.offsetTop - byId("list").scrollTop, 0) + Math.max(row.offsetTop + row.offsetHeight - byId("list").scrollTop - byId("list").clientHeight, 0);
  shownKey = key;
}

function select(changes) {
  go(changes);
  const { top, bottom } = byId("detail").getBoundingClientRect();
  if (top > innerHeight - 150 || bottom < 150) byId("detail").scrollIntoView();
}

function download(name, text) {
  make("a", { download: name, href: URL.createObjectURL(new Blob([text], { type: "text/plain" })) }).click();
}
