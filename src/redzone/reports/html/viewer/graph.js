// Cycles and chains. Nodes and labels are buttons that show a stack; only the arrows are SVG.

const GRAPH = { width: 780, nodeWidth: 260, nodeHeight: 48, rowPitch: 120, gap: 5 };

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

function ringGraph(nodes, stacks) {
  const { width, nodeWidth, nodeHeight } = GRAPH;
  const places = ringPlaces(nodes.length);
  const next = (at) => places[(at + 1) % places.length];
  const arrows = places.map((place, at) => arrowPoints(place, next(at), places.length));
  const heights = [...places, ...arrows.flat()].map(({ y }) => y);
  const top = Math.min(...heights) - nodeHeight / 2 - 4;
  const height = Math.max(...heights) + nodeHeight / 2 + 4 - top;
  const put = (node, { x, y }) => {
    Object.assign(node.style, { left: `${x}px`, top: `${y - top}px` });
    return node;
  };
  const head = drawn(
    "marker",
    {
      id: "head",
      viewBox: "0 0 10 10",
      refX: 8,
      refY: 5,
      markerWidth: 6,
      markerHeight: 6,
      orient: "auto",
    },
    drawn("path", { d: "M0 0L10 5L0 10z" }),
  );
  const svg = drawn("svg", { width, height, viewBox: `0 ${top} ${width} ${height}` }, head);
  const graph = part("graph", svg);
  nodes.forEach((node, at) => {
    const points = arrows[at].map(({ x, y }) => `${x},${y}`).join(" ");
    if (node.arrow || node.shape === "gap")
      svg.append(drawn("polyline", { points, class: node.shape }));
    graph.append(put(graphNode(node, stacks), places[at]));
    if (!node.arrow) return;
    const words = [span("", node.arrow), node.arrow_detail && tail(node.arrow_detail)];
    const label = stacks.opener(node.arrow_stack, { className: "arrow-label" }, ...words);
    graph.append(put(label, arrows[at][arrows[at].length >> 1]));
  });
  graph.style.cssText = `width: ${width}px; --node-width: ${nodeWidth}px; --node-height: ${nodeHeight}px`;
  return part("scrolls", graph);
}

function chainGraph(nodes, stacks) {
  const link = (node, at) =>
    part("link", at && span("chain-arrow muted", nodes[at - 1].arrow), graphNode(node, stacks));
  return part("chain", ...nodes.map(link));
}
