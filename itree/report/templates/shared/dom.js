// Building the page. Strings become text nodes, so a user's word is never markup.
const byId = (id) => document.getElementById(id);
const percent = (share) => `${(100 * share).toFixed(Math.abs(share) < 0.1 ? 1 : 0)}%`;
const count = (number) => number.toLocaleString("en");
const present = (children) => children.flat(Infinity).filter((child) => child !== null && child !== undefined && child !== false);

function fill(element, ...children) {
  const all = new DocumentFragment();
  for (const child of present(children)) all.append(child);
  element.replaceChildren(all);
  return element;
}

const make = (tag, properties, ...children) => fill(Object.assign(document.createElement(tag), properties), children);

function draw(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return fill(element, children);
}

const word = (text, isHit = false) => [make("bdi", { className: isHit ? "hit" : "" }, text), " "];
const words = (texts) => texts.map((text) => word(text));
const quiet = (...content) => make("p", { className: "quiet" }, content);
const warning = (...content) => make("p", { className: "warning" }, content);
const part = (title, ...content) => make("div", {}, make("h4", {}, title), content);
const flag = (text, kind = "") => make("span", { className: `flag ${kind}` }, text);

// Shows a warning where it is seen, or with no `content` takes it away.
function tell(id, ...content) {
  fill(byId(id), present(content).length > 0 && warning(content)).firstChild?.scrollIntoView({ block: "nearest" });
}

function download(name, pieces) {
  make("a", { download: name, href: URL.createObjectURL(new Blob(pieces, { type: "text/plain" })) }).click();
}
