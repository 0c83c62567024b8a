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

// The picture has two levels under the topic that it is zoomed in on, and more where there is room.
// It zooms by itself where the open topic might be out of sight.
function zoomedTrail() {
  const trail = plannedTrail(selected()), hasOneRoot = plannedForest().childrenOf(null).length === 1;
  return trail.slice(0, Math.max(trail.indexOf(topicNamed(asked("zoom"))) + 1, trail.length - 2, Number(hasOneRoot)));
}

function drawPicture() {
  const picture = byId("picture"), boxes = [], { childrenOf, totalOf } = plannedForest(), TITLE = 21, ROOM = 6000;
  const staying = (id) => childrenOf(id).filter((topic) => !isGone(edits, topic.id)).sort((a, b) => totalOf(b) - totalOf(a));
  const zoomed = zoomedTrail(), zoomTo = (topic) => ({ ...opening(topic), zoom: topic.id });
  let subjects = 0;
  // Level 0 is the frame. A topic of level 1 starts a colour, which its subtopics keep.
  const place = (level, inherited) => (topic, [left, top, width, height]) => {
    const hue = inherited ?? (210 + 137.5 * subjects++) % 360, children = staying(topic.id), share = percent(totalOf(topic));
    const isOpen = children.length > 0 && (level < 2 ? height > 2 * TITLE && width > 30 : height > 3 * TITLE && width * height > ROOM * children.length);
    const box = make("a", {
      id: `box-${topic.id}`, className: `box level-${level}`, ariaCurrent: String(topic === selected()),
      title: [label(topic), share, children.length && `${children.length} subtopics`, ...pendingFlags(topic), ...ownFlags(topic)].filter(Boolean).join(" · "),
    }, make("span", {}, make("span", { className: "share" }, share), " ", word(label(topic)), children.length > 0 && !isOpen && `▸\u00a0${children.length}`));
    for (const [name, isOn] of Object.entries({ parent: isOpen, tiny: width < 36 || height < 16, doubtful: isDoubtful(topic), edited: pendingFlags(topic).length > 0 })) box.classList.toggle(name, isOn);
    for (const [name, pixels] of Object.entries({ left, top, width, height })) box.style[name] = `${pixels}px`;
    box.style.setProperty("--hue", hue);
    boxes.push(children.length ? linked(box, zoomTo(topic), null) : linked(box, opening(topic)));
    if (isOpen) tile(children, totalOf, [left + 3, top + TITLE, width - 6, height - TITLE - 3], place(level + 1, level ? hue : undefined));
  };
  const tops = zoomed.length ? zoomed.slice(-1) : staying(null);
  tile(tops, totalOf, [0, 0, picture.clientWidth, picture.clientHeight], place(zoomed.length ? 0 : 1));
  roving(fill(picture, boxes), ".box", byId(`box-${selected().id}`));

  const steps = [[{ topic: "", zoom: "", read: "", list: "" }, "All topics"], ...zoomed.map((topic) => [zoomTo(topic), label(topic)])];
  const links = steps.map(([changes, text], at) => Object.assign(linkTo(changes, null, word(text)), { id: `zoom-${at}` }));
  fill(byId("zoom"), links.map((each, at) => [at > 0 && "› ", each]),
    make("span", { className: "quiet" }, "Click a parent to zoom in.", boxes.some((box) => box.matches(".doubtful")) && " Stripes mean low support."));
}
