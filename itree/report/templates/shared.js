const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const percent = (share) => `${(100 * share).toFixed(share < 0.1 ? 1 : 0)}%`;

// Strings become text nodes, so a user's word is never markup.
function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.flat(2).filter((child) => child !== null));
  return element;
}

const word = (text, query) => [make("bdi", { className: query && matches(text, query) ? "hit" : "" }, text), " "];
const matches = (text, query) => text.toLowerCase().includes(query);
const query = () => byId("search").value.trim().toLowerCase().normalize();
const chips = (words) => make("p", { className: "chips" }, words.map((text) => word(text)));
const part = (title, ...content) => make("div", {}, make("h4", {}, title), ...content);

function meter(share) {
  const fill = make("i");
  fill.style.width = `${Math.max(100 * share, 1.5)}%`;
  return make("span", { className: "meter" }, fill);
}

function bars(pairs, label = word) {
  const most = Math.max(...pairs.map(([, share]) => share)) || 1;
  const cells = pairs.map(([name, share]) => [
    make("span", {}, label(name)), meter(share / most), make("span", { className: "quiet" }, percent(share)),
  ]);
  return pairs.length ? make("div", { className: "bars" }, cells) : make("p", { className: "quiet" }, "none");
}

function showDetail(row, byUser, ...content) {
  document.querySelector(".row.selected")?.classList.remove("selected");
  row?.classList.add("selected");
  byId("detail").replaceChildren(...content.filter((child) => child !== null));
  byId("detail").scrollTop = 0;
  if (byUser && matchMedia("(max-width: 860px)").matches) byId("detail").scrollIntoView();
}
