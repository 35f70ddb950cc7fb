// Cycles and chains. Nodes and labels are buttons that show a stack; only the arrows are SVG.

const GRAPH = { width: 780, nodeWidth: 260, nodeHeight: 48, rowPitch: 120, gap: 5 };
const COLUMN = { widest: 380, margin: 22, rowPitch: 116 };

function drawn(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

function graphNode({ shape, title, detail, stack }, stacks) {
  const name = element("b", { title }, title);
  return stacks.opener(stack, { className: `node ${shape}` }, name, detail && tail(detail));
}

/** Clockwise in two columns from the top left. An odd one out goes on top, in the middle. */
function ringPlaces(count) {
  const { width, nodeWidth, rowPitch } = GRAPH;
  const [left, right] = [nodeWidth / 2 + 10, width - nodeWidth / 2 - 10];
  const odd = count % 2;
  const rows = Array.from({ length: count >> 1 }, (_, row) => (row + odd) * rowPitch);
  const down = rows.map((y) => ({ x: right, y }));
  const up = rows.map((y) => ({ x: left, y })).reverse();
  return odd ? [{ x: width / 2, y: 0 }, ...down, ...up] : [up.pop(), ...down, ...up];
}

/** The points of a curve that bows outwards, without those that the two nodes cover. */
function arrowPoints(from, to, count) {
  const { nodeWidth, nodeHeight, gap } = GRAPH;
  const [dx, dy] = [to.x - from.x, to.y - from.y];
  const bow = (count <= 2 ? 80 : dx && dy ? 84 : 0) / (Math.hypot(dx, dy) || 1);
  const points = Array.from({ length: 201 }, (_, step) => {
    const t = step / 200;
    if (count === 1) {
      const angle = 2 * Math.PI * t;
      return { x: from.x - 80 * Math.sin(angle), y: from.y - 38 * (1 - Math.cos(angle)) };
    }
    const out = 2 * t * (1 - t) * bow;
    return { x: from.x + dx * t + dy * out, y: from.y + dy * t - dx * out };
  });
  const covers = (node, { x, y }) =>
    Math.abs(x - node.x) < nodeWidth / 2 + gap && Math.abs(y - node.y) < nodeHeight / 2 + gap;
  return points.filter((point) => !covers(from, point) && !covers(to, point));
}

function ringLayout(count) {
  const places = ringPlaces(count);
  const arrows = places.map((place, at) => arrowPoints(place, places[(at + 1) % count], count));
  const labels = arrows.map((points) => points[points.length >> 1]);
  return { width: GRAPH.width, nodeWidth: GRAPH.nodeWidth, places, arrows, labels };
}

/** Where a ring has no room: downwards, with the last arrow going back up along the left. */
function columnLayout(count, room) {
  const { widest, margin, rowPitch } = COLUMN;
  const width = Math.min(room, widest);
  const [x, edge] = [(width + margin) / 2, GRAPH.nodeHeight / 2 + GRAPH.gap];
  const places = Array.from({ length: count }, (_, at) => ({ x, y: at * rowPitch }));
  const arrows = places.map(({ y }) => [y + edge, y + rowPitch - edge].map((y) => ({ x, y })));
  const { y } = arrows.at(-1).at(-1);
  arrows.at(-1).push({ x: 1, y }, { x: 1, y: 0 }, { x: margin - 2, y: 0 });
  const labels = places.map(({ y }) => ({ x, y: y + rowPitch / 2 - 3 }));
  return { width, nodeWidth: width - margin, places, arrows, labels };
}

function arrowHead() {
  const box = { viewBox: "0 0 10 10", refX: 8, refY: 5, markerWidth: 6, markerHeight: 6 };
  const shape = drawn("path", { d: "M0 0L10 5L0 10z" });
  return drawn("marker", { id: "head", orient: "auto", ...box }, shape);
}

function arrowLabel({ arrow, arrow_detail, arrow_stack }, stacks) {
  const words = [span("", arrow), arrow_detail && tail(arrow_detail)];
  return stacks.opener(arrow_stack, { className: "arrow-label" }, ...words);
}

/** Its `node`, and `fit`, which lays it out for a width. */
function ringGraph(nodes, stacks) {
  const parts = nodes.map((node) => ({
    box: graphNode(node, stacks),
    label: node.arrow ? arrowLabel(node, stacks) : null,
    line: node.arrow || node.shape === "gap" ? drawn("polyline", { class: node.shape }) : null,
  }));
  const svg = drawn("svg", {}, arrowHead(), ...parts.flatMap(({ line }) => line ?? []));
  const graph = part("graph", svg, ...parts.flatMap(({ box, label }) => [box, label]));
  const fit = (room) => {
    const { width, nodeWidth, places, arrows, labels } =
      room < GRAPH.width ? columnLayout(nodes.length, room) : ringLayout(nodes.length);
    const lines = arrows.filter((_, at) => parts[at].line);
    const heights = [...places, ...lines.flat()].map(({ y }) => y);
    const top = Math.min(...heights) - GRAPH.nodeHeight / 2 - 4;
    const height = Math.max(...heights) + GRAPH.nodeHeight / 2 + 4 - top;
    const put = (node, { x, y }) =>
      node && Object.assign(node.style, { left: `${x}px`, top: `${y - top}px` });
    parts.forEach(({ box, label, line }, at) => {
      put(box, places[at]);
      put(label, labels[at]);
      line?.setAttribute("points", arrows[at].map(({ x, y }) => `${x},${y}`).join(" "));
    });
    svg.setAttribute("viewBox", `0 ${top} ${width} ${height}`);
    graph.style.cssText = `width: ${width}px; height: ${height}px;
      --node-width: ${nodeWidth}px; --node-height: ${GRAPH.nodeHeight}px`;
  };
  return { node: part("ring", graph), fit };
}

function chainGraph(nodes, stacks) {
  const link = (node, at) =>
    part("link", at && span("chain-arrow muted", nodes[at - 1].arrow), graphNode(node, stacks));
  return part("chain", ...nodes.map(link));
}
