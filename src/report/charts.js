/** A drawing that shrinks to fit its card. */
function drawing(width, height, label, ...children) {
  const frame = { viewBox: `0 0 ${width} ${height}`, class: "fit", style: `max-width: ${width}px` };
  return svg("svg", { ...frame, role: "img", "aria-label": label }, children);
}

/** A few round numbers from `low` to `high`, at least `finest` apart. */
function roundTicks(low, high, finest) {
  const rough = Math.max((high - low) / 7, finest);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].find((factor) => factor * power >= rough) * power;
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step + 1e-9) - first + 1 }, (_, at) => (first + at) * step);
}

function curveChart({ title, across, up, logarithmic, points }) {
  const [width, height, left, bottom] = [540, 230, 52, 38];
  const levels = points.map(([, value]) => (logarithmic ? Math.log10(value) : value));
  const low = logarithmic ? Math.floor(Math.min(...levels)) : Math.min(0, ...levels);
  const high = Math.max(logarithmic ? Math.ceil(Math.max(...levels)) : Math.max(...levels), low + 1);
  const [first, last] = [points[0][0], points.at(-1)[0]];
  const x = (at) => left + ((width - left - 24) * (at - first)) / (last - first);
  const y = (level) => 8 + ((height - bottom - 8) * (high - level)) / (high - low);
  const rules = roundTicks(low, high, logarithmic ? 1 : 0).map((level) => [
    svg("line", { class: "rule", x1: left, x2: x(last), y1: y(level), y2: y(level) }),
    svg("text", { class: "end", x: left - 7, y: y(level) }, logarithmic ? `1e${level}` : brief(level)),
  ]);
  const ticks = roundTicks(first, last, 1).map((at) => svg("text", { x: x(at), y: height - bottom + 13 }, whole(at)));
  const line = svg("polyline", { class: "curve", points: points.map(([at], i) => `${x(at)},${y(levels[i])}`).join(" ") });
  const name = svg("text", { x: (left + width) / 2, y: height - 7 }, across);
  return card("curve", title, up, drawing(width, height, up, rules, ticks, line, name));
}

const SHADES = [[22, 42, 84], [33, 102, 150], [58, 160, 160], [160, 208, 140], [250, 243, 170]];

/** The colour of a share from 0 to 1. It gets lighter all the way, so it also reads in grey. */
function shade(share) {
  const at = Math.max(0, Math.min(share, 0.9999)) * (SHADES.length - 1);
  const [from, to] = SHADES.slice(Math.floor(at));
  return `rgb(${from.map((channel, i) => Math.round(channel + (to[i] - channel) * (at % 1)))})`;
}

/** An arrow, a dot for a mean move of zero, or a square for the end of the run, around the origin. */
function markPath({ heading, ends }, size) {
  if (ends) return `M${-size / 2},${-size / 2}h${size}v${size}h${-size}z`;
  if (!heading) return "";
  if (heading.every((change) => change === 0)) return "M-1.5,0a1.5,1.5 0 1 0 3,0a1.5,1.5 0 1 0 -3,0";
  return `M${-size},0H${size}m${-size * 0.6},${-size * 0.5}L${size},0l${-size * 0.6},${size * 0.5}`;
}

function heatMap({ names, ticks, layers, hidden_layers, spacing }) {
  const [columns, rows] = ticks.map((side) => side.length);
  const [tileWidth, tileHeight] = [columns, rows].map((count) => {
    const square = Math.min(76, 420 / Math.max(columns, rows));
    return Math.max(square, Math.min(22, 420 / count));
  });
  const [left, top, width, height] = [52, 8, columns * tileWidth, rows * tileHeight];
  const centre = ([column, row]) => [left + (column + 0.5) * tileWidth, top + (rows - row - 0.5) * tileHeight];
  const known = layers.flatMap((layer) => layer.values).filter((value) => value !== null);
  const [low, high] = [Math.min, Math.max].map((pick) => known.reduce((a, b) => pick(a, b)));
  const share = (value) => (high > low ? (value - low) / (high - low) : 0.5);
  const side = Math.min(tileWidth, tileHeight);
  const span = ([from, to]) => (from === to ? `${from}` : `${from} to ${to}`);
  const box = (tile, attributes, ...children) => {
    const [x, y] = centre(tile);
    const place = { x: x - tileWidth / 2, y: y - tileHeight / 2, width: tileWidth, height: tileHeight };
    return svg("rect", { ...place, ...attributes }, children);
  };

  function drawLayer({ values, marks, starts }) {
    const tiles = values.map((value, at) => {
      const tile = [at % columns, Math.floor(at / columns)];
      const where = tile.map((index, i) => span(ticks[i][index])).join(", ");
      return value !== null && box(tile, { fill: shade(share(value)) }, svg("title", {}, `${where}: ${brief(value, 6)}`));
    });
    const arrows = marks.map((mark) => {
      const [x, y] = centre(mark.tile);
      const ink = share(values[mark.tile[1] * columns + mark.tile[0]]) > 0.5 ? "#14202e" : "#fff";
      const angle = mark.heading ? (-Math.atan2(mark.heading[1], mark.heading[0]) * 180) / Math.PI : 0;
      const transform = `translate(${x},${y - (side > 40 ? 7 : 0)}) rotate(${angle})`;
      return [
        svg("path", { class: "mark", stroke: ink, transform, d: markPath(mark, Math.min(11, side * spacing * 0.3)) }),
        side > 40 && svg("text", { x, y: y + side / 2 - 10, style: `fill: ${ink}` }, brief(mark.value)),
        box(mark.tile, { fill: "transparent" }, svg("title", {}, `${mark.state}\n${mark.action}\n${mark.value_text}`)),
      ];
    });
    return svg("g", {}, svg("g", { class: "tiles" }, tiles), arrows, starts.map((tile) => box(tile, { class: "origin" })));
  }

  const labelled = (count) => roundTicks(0, count - 1, 1).map(Math.round);
  const every = (count) => (count <= 12 ? [...Array(count).keys()] : labelled(count));
  const axes = [
    every(columns).map((at) => svg("text", { x: centre([at, 0])[0], y: top + height + 11 }, ticks[0][at][0])),
    every(rows).map((at) => svg("text", { class: "end", x: left - 6, y: centre([0, at])[1] }, ticks[1][at][0])),
    svg("text", { x: left + width / 2, y: top + height + 28 }, names[0]),
    svg("text", { transform: `translate(8,${top + height / 2}) rotate(-90)` }, names[1]),
  ];
  const bands = Array.from({ length: 40 }, (_, at) =>
    svg("rect", { x: left + width + 14, y: top + (at * height) / 40, width: 10, height: height / 40, fill: shade(1 - at / 39) }),
  );
  const ends = [[high, top + 5], [low, top + height - 5]];
  const scale = ends.map(([value, y]) => svg("text", { class: "start", x: left + width + 29, y }, brief(value, 4)));

  const shown = svg("g", {}, drawLayer(layers[0]));
  const choice = html("select", { "aria-label": "The other fluents" }, layers.map(({ name }) => html("option", {}, name)));
  choice.addEventListener("change", () => shown.replaceChildren(drawLayer(layers[choice.selectedIndex])));
  const note = [
    "Colour is value, and an arrow is the mean move. A dot marks a mean of zero.",
    layers[0].starts.length > 0 && " The start is outlined.",
    ticks.flat().some(([from, to]) => from !== to) && " Each tile is the mean of several cells.",
    spacing > 1 && " Arrows are a sample.",
    hidden_layers > 0 && ` ${counted(hidden_layers, "further setting")} of the other fluents are not shown.`,
  ];
  const legend = svg("g", { class: "tiles" }, bands);
  const map = drawing(left + width + 80, top + height + 36, "Values on the grid", shown, axes, legend, scale);
  return card("grid", "Map", note, layers.length > 1 && html("label", {}, "Other fluents: ", choice), map);
}

