// A treemap. Each cut halves what is left by share, across the longer side.
function tile(items, [x, y, width, height], place) {
  if (items.length === 1) return place(items[0], [x, y, width, height]);
  const size = (some) => some.reduce((sum, topic) => sum + Math.max(topic.total, 0.002), 0);
  let cut = 1;
  while (cut < items.length - 1 && size(items.slice(0, cut + 1)) < 0.6 * size(items)) cut += 1;
  const share = size(items.slice(0, cut)) / size(items), [across, down] = width > 1.8 * height ? [share * width, 0] : [0, share * height];
  tile(items.slice(0, cut), [x, y, across || width, down || height], place);
  tile(items.slice(cut), [x + across, y + down, width - across, height - down], place);
}

function drawPicture() {
  const picture = byId("picture"), boxes = [], TITLE = 21;
  const bySize = (items) => items.toSorted((a, b) => b.total - a.total);
  const place = (hue) => (topic, [left, top, width, height]) => {
    const own = hue ?? (210 + 137.5 * boxes.filter((box) => box.className.includes("subject")).length) % 360;
    const box = make("button", {
      id: `box-${topic.id}`, className: `box${hue === undefined ? " subject" : ""}`, ariaPressed: String(topic === selected()),
      title: `${label(topic)} · ${percent(topic.total)}`, onclick: () => select({ topic: topic.id, page: "" }),
    }, word(label(topic)));
    for (const [name, pixels] of Object.entries({ left, top, width, height })) box.style[name] = `${pixels}px`;
    box.style.setProperty("--hue", own);
    boxes.push(box);
    if (topic.children.length && height > 2 * TITLE && width > 30) {
      box.classList.add("parent");
      tile(bySize(topic.children), [left + 3, top + TITLE, width - 6, height - TITLE - 3], place(roots.length > 1 || hue !== undefined || topic.parent !== null ? own : undefined));
    }
  };
  tile(bySize(roots), [0, 0, picture.clientWidth, picture.clientHeight], place());
  picture.replaceChildren(...boxes);
  roving(picture, ".box", byId(`box-${selected().id}`));
}

onresize = () => keepingFocus(drawPicture);
