const clipped = (line) => (line.length > 28 ? `${line.slice(0, 27)}…` : line);

/** Breaks a list of atoms into a few short lines. */
function wrapped(list) {
  const lines = [];
  for (const atom of list.split(", ")) {
    if (lines.length > 0 && lines.at(-1).length + atom.length < 22) lines.push(`${lines.pop()}, ${atom}`);
    else lines.push(atom);
  }
  const cut = lines.map(clipped);
  return cut.length > 4 ? [...cut.slice(0, 3), "…"] : cut;
}

/** Puts the nodes in columns by their distance from the start. */
function layOut(start, nodes) {
  const depths = [];
  const reach = (branches, depth) => branches.flatMap(({ states }) => states).forEach((at) => (depths[at] ??= depth));
  reach(start, 0);
  nodes.forEach((node, at) => reach(node.branches, depths[at] + 1));
  const boxes = nodes.map((node) => {
    const clock = node.steps_left === null ? [] : [`${counted(node.steps_left, "step")} left`];
    const [facts, deeds] = [[...wrapped(node.state), ...clock], wrapped(node.action)];
    const longest = Math.max(...[...facts, ...deeds].map((line) => line.length));
    return { facts, deeds, width: 18 + 6.7 * longest, height: 10 + 14 * (facts.length + deeds.length) };
  });
  const columns = [];
  boxes.forEach((box, at) => (columns[depths[at]] ??= []).push(box));
  const spacing = Math.max(50, 330 / Math.max(...columns.map((column) => column.length + 1)));
  const height = 50 + Math.max(...columns.map((column) => column.reduce((sum, box) => sum + box.height + spacing, 0)));
  const gap = Math.max(64, Math.min(300, 1150 / columns.length - 85));
  let width = start.length > 1 || start[0].states.length > 1 ? 170 : 60;
  columns.forEach((column, depth) => {
    const widest = Math.max(...column.map((box) => box.width));
    // Neighbouring columns are staggered, so that an edge that skips one is not hidden behind it.
    const y = (at) => 25 + ((height - 40) * (at + 0.5)) / column.length + (depth % 2 ? 16 : -16);
    column.forEach((box, at) => Object.assign(box, { x: width + widest / 2, y: y(at) }));
    width += widest + gap;
  });
  return { boxes, width: width - gap + 90, height };
}

/** Where the line from a box's middle towards a point leaves the box. */
function border(box, [x, y]) {
  const share = Math.min((box.width / 2 + 2) / Math.abs(x - box.x), (box.height / 2 + 2) / Math.abs(y - box.y), 1);
  return [box.x + (x - box.x) * share, box.y + (y - box.y) * share];
}

/** A path between two boxes, bent to its left so that the way back takes another, and some places for its label. */
function route(from, to) {
  if (from === to) {
    const [x, y] = [from.x, from.y - from.height / 2 - 1];
    const d = `M${x - 12},${y}C${x - 26},${y - 28} ${x + 26},${y - 28} ${x + 12},${y}`;
    return { d, places: [{ x, y: y - 29 }] };
  }
  const [dx, dy] = [to.x - from.x, to.y - from.y];
  const bend = dx === 0 ? Math.min(0.9, 0.2 + from.width / Math.abs(dy) / 2) : 0.12;
  const control = [from.x + dx / 2 + dy * bend, from.y + dy / 2 - dx * bend];
  const [a, b] = [border(from, control), border(to, control)];
  const along = (t, i) => (1 - t) ** 2 * a[i] + 2 * t * (1 - t) * control[i] + t ** 2 * b[i];
  const places = [0.45, 0.33, 0.57, 0.22, 0.68, 0.12].map((t) => ({ x: along(t, 0), y: along(t, 1) }));
  return { d: `M${a}Q${control} ${b}`, places };
}

const overlaps = (a) => (b) =>
  2 * Math.abs(a.x - b.x) < a.width + b.width && 2 * Math.abs(a.y - b.y) < a.height + b.height;

/** A free place between a box and the members of one of its sets, with room for the edge that leads there. */
function placeDiamond(from, members, taken) {
  const between = (key) => (from[key] + members.reduce((sum, box) => sum + box[key], 0) / members.length) / 2;
  for (let turn = 0; ; turn++) {
    const [x, y] = [between("x") + 3 * turn * Math.sin(turn), between("y") + 2 * turn * Math.cos(turn)];
    const isFar = !overlaps({ x, y, width: 200, height: 110 })(from);
    if (isFar && !taken.some(overlaps({ x, y, width: 50, height: 36 }))) return { x, y, width: 12, height: 12 };
  }
}

/** Says where each branch leads: to a box, or to a diamond for a set of several. */
function aim(from, branches, boxes, taken) {
  return branches.map(({ states, ...branch }) => {
    const members = states.map((at) => boxes[at]);
    if (members.length === 1) return { ...branch, from, to: members[0], members: [] };
    taken.push(placeDiamond(from, members, taken));
    return { ...branch, from, to: taken.at(-1), members };
  });
}

/** A label that finds no free place is shown only while its state is pointed at. */
function edgeLabel(text, places, taken, isCrowded) {
  const spots = places.map((place) => ({ ...place, width: 6 * text.length + 4, height: 13 }));
  const free = isCrowded ? undefined : spots.find((spot) => !taken.some(overlaps(spot)));
  if (free) taken.push(free);
  const { x, y } = free ?? spots[0];
  return svg("text", { class: free ? "mass" : "mass spare", x, y }, text);
}

function massText(mass) {
  const [low, high] = mass.map((end) => brief(end));
  return low === high ? low : `[${low}, ${high}]`;
}

/** The edges that leave one box, and their labels, which go on top of all edges. A label is a mass, unless one is given. */
function drawBranches(branches, taken, isCrowded) {
  const [edges, labels] = [svg("g", { class: "branches" }), svg("g", { class: "branches" })];
  for (const { from, to, mass = [0.5, 0.5], label = massText(mass), members } of branches) {
    const { d, places } = route(from, to);
    const head = members.length > 0 ? "none" : "url(#head)";
    edges.append(svg("path", { class: "edge", d, "stroke-width": 0.7 + 1.6 * mass[1], "marker-end": head }));
    for (const member of members) {
      edges.append(svg("path", { class: "edge pick", d: route(to, member).d, "marker-end": "url(#pick)" }));
    }
    if (members.length > 0) labels.append(svg("path", { class: "set", d: `M${to.x - 7},${to.y}l7,-7l7,7l-7,7z` }));
    if (branches.length > 1) labels.append(edgeLabel(label, places, taken, isCrowded));
  }
  return [edges, labels];
}

function drawNode({ state, action, value }, { x, y, width, height, facts, deeds }) {
  const line = (text, row) =>
    svg("text", { class: row < facts.length ? "" : "deed", x, y: y - height / 2 + 12 + 14 * row }, text);
  const title = svg("title", {}, [state, action, value ?? ""].join("\n"));
  const rect = svg("rect", { x: x - width / 2, y: y - height / 2, width, height, rx: 6 });
  return svg("g", { class: "node", tabindex: 0, style: tint(action) }, title, rect, [...facts, ...deeds].map(line));
}

function arrowhead(id) {
  const size = { markerWidth: 9, markerHeight: 8, markerUnits: "userSpaceOnUse" };
  const shape = svg("path", { class: `head ${id}`, d: "M0,0L9,4L0,8z" });
  return svg("marker", { id, refX: 8, refY: 4, orient: "auto", ...size }, shape);
}

/** Nodes are numbered breadth first. */
function drawGraph(name, start, nodes) {
  const { boxes, width, height } = layOut(start, nodes);
  const origin = { x: 14, y: boxes[0].y, width: 8, height: 8 };
  const taken = [...boxes];
  const aimed = nodes.map((node, at) => aim(boxes[at], node.branches, boxes, taken));
  aimed.push(aim(origin, start, boxes, taken));
  const groups = aimed.map((branches) => drawBranches(branches, taken, aimed.flat().length > 40));
  const drawn = nodes.map((node, at) => drawNode(node, boxes[at]));
  const graph = drawing(width, height, name, [
    svg("defs", {}, ["head", "pick"].map(arrowhead)),
    svg("circle", { class: "head", cx: origin.x, cy: origin.y, r: 5 }),
    groups.map(([edges]) => edges),
    drawn,
    groups.map(([, labels]) => labels),
  ]);
  graph.style.minWidth = `${width * 0.7}px`;
  const events = { pointerenter: true, pointerleave: false, focus: true, blur: false };
  drawn.forEach((box, at) => {
    for (const [event, on] of Object.entries(events)) {
      box.addEventListener(event, () => [graph, ...groups[at]].forEach((part) => part.classList.toggle("lit", on)));
    }
  });
  return graph;
}

function runGraph({ start, nodes }) {
  const graph = drawGraph("The runs of the policy", start, nodes);
  const note = [
    "The states that the policy can reach, each with its action.",
    graph.querySelector(".set") && " At a diamond, nature picks a dashed edge.",
    " Point at a state to see its edges and all their masses.",
  ];
  return wide(card("graph", "Runs", note, html("div", { class: "scroll" }, graph)));
}

/** The graph of a controller, if it is small and each node follows an earlier one. */
function controllerGraph({ nodes, listed }) {
  const isReached = (_, at) => at === 0 || listed.slice(0, at).some(({ routes }) => routes.some(([next]) => next === at));
  if (nodes === 0 || nodes > 32 || listed.flatMap(({ routes }) => routes).length > 160 || !listed.every(isReached)) return null;
  const node = ({ action, routes }, at) => {
    const branches = routes.map(([next, seen]) => ({ states: [next], label: clipped(seen) }));
    return { state: `node ${at}`, action, steps_left: null, value: null, branches };
  };
  const graph = drawGraph("The controller", [{ states: [0] }], listed.map(node));
  const note = "The agent takes its node's action, and follows the edge of what it then sees. Point at a node for all its labels.";
  return wide(card("graph", "Controller", note, html("div", { class: "scroll" }, graph)));
}

