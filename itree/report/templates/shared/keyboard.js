// Whatever is drawn again has the id that it had. If it is gone, the details take the focus.
function keepingFocus(change) {
  const focused = document.activeElement;
  change();
  if (!focused.isConnected) (byId(focused.id) ?? byId("detail")).focus({ preventScroll: true });
}

// A group is one stop for Tab, and the arrow keys move inside it.
function roving(group, selector, current) {
  const items = [...group.querySelectorAll(selector)];
  let entered = items.includes(current) ? current : items[0];
  for (const item of items) {
    item.tabIndex = item === entered ? 0 : -1;
    item.addEventListener("focus", () => {
      entered.tabIndex = -1;
      entered = item;
      item.tabIndex = 0;
    });
  }
  group.onkeydown = (event) => {
    const at = items.indexOf(document.activeElement);
    const moves = { ArrowDown: at + 1, ArrowRight: at + 1, ArrowUp: at - 1, ArrowLeft: at - 1, Home: 0, End: items.length - 1 };
    if (at < 0 || !(event.key in moves) || event.defaultPrevented || event.altKey) return;
    event.preventDefault();
    items[moves[event.key]]?.focus();
  };
  return group;
}
