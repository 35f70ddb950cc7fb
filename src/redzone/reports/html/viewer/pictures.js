// The block with the access on it, the hex view, and bar charts.

const BYTE_STATES = { "=": "valid", f: "freed", ".": "outside", "!": "accessed" };

/** A grid with a column between each two edges, and a margin column at either end. */
function blockPicture({ label, isFreed, mark, edges, lengths, block, access }) {
  const across = (node, [from, to]) => {
    node.style.gridColumn = `${from + 2} / ${Math.max(to, from + 1) + 2}`;
    return node;
  };
  const isPoint = access[0] === access[1];
  const picture = part(
    "block-picture",
    part("around"),
    block[0] < block[1] && across(part(isFreed ? "body freed" : "body"), block),
    across(part(isPoint ? "access point" : "access"), access),
    across(part(isPoint ? "mark point" : "mark", span("", mark)), access),
    ...edges.map((edge, at) => across(part("edge", span("", edge)), [at, at])),
    across(part(block[0] < block[1] ? "extent" : "extent point", span("", label)), block),
  );
  // Not to scale, or one byte could not be seen beside a megabyte.
  const column = (length, at) => {
    const room = (edges[at].length + edges[at + 1].length) / 2 + 1.5;
    return `minmax(${room}ch, ${Math.sqrt(length)}fr)`;
  };
  picture.style.gridTemplateColumns = `56px ${lengths.map(column).join(" ")} minmax(56px, auto)`;
  return Object.assign(picture, { role: "img", ariaLabel: `${label}; ${mark}` });
}

function hexView(rows) {
  const seen = new Set();
  const row = ({ address, digits, marks }) => {
    const [bytes, letters] = [span("bytes"), span("letters")];
    digits.match(/../g).forEach((pair, at) => {
      const state = BYTE_STATES[marks[at]];
      const code = parseInt(pair, 16);
      const title = `0x${(BigInt(address) + BigInt(at)).toString(16)}: ${state}`;
      seen.add(state).add(pair === "--" && "inaccessible");
      bytes.append(element("span", { className: state, title }, pair));
      letters.append(span(state, code >= 32 && code < 127 ? String.fromCharCode(code) : "·"));
    });
    return part("hex-row", span("muted", address), bytes, letters);
  };
  const grid = part("hex", ...rows.map(row));
  const key = (state) => span("", span(`swatch ${state}`, state === "inaccessible" ? "--" : "00"), state);
  const states = [...Object.values(BYTE_STATES), "inaccessible"].filter((each) => seen.has(each));
  return part("", grid, part("legend muted", ...states.map(key)));
}

/** `wrap` makes a site's row from its properties and children. */
function barChart(sites, wrap) {
  const largest = sites.reduce((most, site) => Math.max(most, site.bytes), 1);
  const row = (site) => {
    const bar = span("bar");
    bar.style.width = `${(100 * site.bytes) / largest}%`;
    const name = span("site", site.type && element("code", {}, site.type), tail(site.place));
    return wrap(site, { className: "chart-row" }, name, bar, span("amount", site.amount));
  };
  const chart = part("chart");
  for (const site of sites) chart.append(row(site));
  return chart;
}
