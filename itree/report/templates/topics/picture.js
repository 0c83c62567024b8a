// A treemap. Each cut halves what is left by size, across the longer side.
function tile(items, sizeOf, [x, y, width, height], place) {
  if (items.length === 1) return place(items[0], [x, y, width, height]);
  const size = (some) => some.reduce((sum, item) => sum + Math.max(sizeOf(item), 0.002), 0);
  let cut = 1;
  while (cut < items.length - 1 && size(items.slice(0, cut + 1)) < 0.6 * size(items)) cut += 1;
  const share = size(items.slice(0, cut)) / size(items), [across, down] = width > 1.8 * height ? [share * width, 0] : [0, share * height];
  tile(items.slice(0, cut), sizeOf, [x, y, across || width, down || height], place);
  tile(items.slice(cut), sizeOf, [x + across, y + down, width - across, height - down], place);
}

function drawPicture() {
  const picture = byId("picture"), boxes = [], { childrenOf, totalOf } = plannedForest(), TITLE = 21;
  const staying = (id) => childrenOf(id).filter((topic) => !isGone(edits, topic.id)).sort((a, b) => totalOf(b) - totalOf(a));
  const roots = staying(null);
  let subjects = 0;
  // A subject starts a colour, which its subtopics keep. Under a single root, its children are the subjects.
  const place = (inherited) => (topic, [left, top, width, height]) => {
    const hue = inherited ?? (210 + 137.5 * subjects++) % 360;
    const box = make("a", {
      id: `box-${topic.id}`, className: inherited === undefined ? "box subject" : "box",
      ariaCurrent: String(topic === selected()), title: `${label(topic)} · ${percent(totalOf(topic))}`,
    }, word(label(topic)));
    for (const [name, pixels] of Object.entries({ left, top, width, height })) box.style[name] = `${pixels}px`;
    box.style.setProperty("--hue", hue);
    boxes.push(linked(box, opening(topic)));
    if (staying(topic.id).length && height > 2 * TITLE && width > 30) {
      const isOnlyRoot = roots.length === 1 && topic === roots[0];
      box.classList.add("parent");
      tile(staying(topic.id), totalOf, [left + 3, top + TITLE, width - 6, height - TITLE - 3], place(isOnlyRoot ? undefined : hue));
    }
  };
  tile(roots, totalOf, [0, 0, picture.clientWidth, picture.clientHeight], place());
  roving(fill(picture, boxes), ".box", byId(`box-${selected().id}`));
}
