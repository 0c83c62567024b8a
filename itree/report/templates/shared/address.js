// All that is shown follows from the address, so links, Back and Forward agree with the page.
const data = JSON.parse(byId("data").textContent);
const pageTitle = document.title;
let view = new URLSearchParams(location.hash.slice(1));
let drawPage, shownKey;
let typed = null; // if the last step in the history is a search that has opened nothing yet, its name in the address
const asked = (name) => view.get(name) ?? "";
const render = () => keepingFocus(drawPage);

function changedView(changes) {
  const next = new URLSearchParams(view);
  for (const [name, value] of Object.entries(changes)) {
    if (value === "") next.delete(name);
    else next.set(name, value);
  }
  return next;
}

// Keystrokes are one step. So are a search of the list and the result that it opens, which is shown beside it.
function go(changes, { replace = false, typing = null } = {}) {
  const next = changedView(changes), isNew = String(next) !== String(view), goesOn = typed !== null && typed === (typing ?? (changes.read ? null : "q"));
  try {
    if (isNew) history[replace || goesOn ? "replaceState" : "pushState"](null, "", `#${next}`);
  } catch { /* a notebook's frame has no address */ }
  typed = isNew || goesOn ? typing : null;
  view = next;
  render();
}

// The focus follows, if it would be left out of sight.
function reveal(element) {
  const { top } = element.getBoundingClientRect(), isPhone = innerWidth <= 860;
  if (top <= (isPhone ? 50 : innerHeight - 250) && top >= -50) return;
  element.scrollIntoView();
  const focused = document.activeElement.getBoundingClientRect();
  if (document.activeElement === document.body || focused.top < 0 || focused.bottom > innerHeight) element.focus({ preventScroll: true });
}

function visit(changes, target = "detail") {
  go(changes);
  if (target) reveal(byId(target));
}

// Makes an <a> a real link, which a plain click follows without leaving the page.
function linked(anchor, changes, target) {
  anchor.setAttribute("href", `#${changedView(changes)}`);
  anchor.onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    visit(changes, target);
  };
  return anchor;
}

const linkTo = (changes, target, ...content) => linked(make("a", { className: "link" }, content), changes, target);

// `opened` names the element that the address asks for, if any.
function start(drawAll, opened) {
  const arrive = () => {
    view = new URLSearchParams(location.hash.slice(1));
    typed = null;
    const wasReading = document.querySelector("dialog[open]");
    render();
    if (opened() && !wasReading) reveal(byId(opened()));
  };
  drawPage = drawAll;
  onhashchange = arrive;
  arrive();
}

function showDetail(key, title, ...content) {
  const list = byId("list"), row = list.querySelector(".row.selected");
  document.title = title ? `${title} · ${pageTitle}` : pageTitle;
  fill(byId("detail"), content);
  if (key === shownKey) return;
  shownKey = key;
  byId("detail").scrollTop = 0;
  const isOutside = row && (row.offsetTop < list.scrollTop || row.offsetTop + row.offsetHeight > list.scrollTop + list.clientHeight);
  if (isOutside) list.scrollTop = row.offsetTop - list.clientHeight / 2;
}
