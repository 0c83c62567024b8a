// The figures that follow the scores. A trace is drawn again when its width changes.
function drawFigures() {
  const plain = (value) => value.toLocaleString("en", Math.abs(value) < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 });
  for (const [key, figure] of Object.entries(data.figures)) {
    const place = byId(`figure-${key}`);
    if (figure.bars) fill(place, bars(figure.bars, (value) => value.toFixed(2)));
    else if (figure.cells) fill(place, heatMap({ ...figure, id: key }, place.closest(".wide") ? 1000 : place.clientWidth - 30));
    else {
      const series = figure.chains.map((values, at) => ({ name: `chain ${at + 1}`, points: values.map((value) => [value]) }));
      fill(place, lineChart({ ...figure, id: key, width: place.clientWidth, series, format: plain }));
    }
  }
}

function onNewWidth(redraw) {
  let width = innerWidth;
  addEventListener("resize", () => {
    if (innerWidth !== width) keepingFocus(redraw);
    width = innerWidth;
  });
}
