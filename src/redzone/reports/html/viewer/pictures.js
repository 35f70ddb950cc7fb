// The block with the access on it, the hex view, and bar charts.

const BYTE_STATES = { "=": "valid", f: "freed", ".": "outside", "!": "accessed" };

/** A grid with a column between each two edges, and a margin column at either end. */
function blockPicture({ label, isFreed, mark, edges, lengths, block, access }) {
  const across = (node, [from, to]) => {
    node.style.gridColumn = `${from + 2} / ${Math.max(to, from + 1) + 2}`;
    return node;
  };
  const [isPoint, isEmpty] = [access, block].map(([from, to]) => from === to);
  const picture = part(
    "block-picture",
    part("around"),
    across(part(`body ${isFreed ? "freed" : "live"} ${isEmpty ? "point" : ""}`), block),
    across(part(isPoint ? "access point" : "access"), access),
    across(part(isPoint ? "mark point" : "mark", span("", mark)), access),
    ...edges.map((edge, at) => edge && across(part("edge", span("", edge)), [at, at])),
    across(part(isEmpty ? "extent point" : "extent", span("", label)), block),
  );
  // Not to scale, or one byte could not be seen beside a megabyte.
  const column = (length, at) => {
    const [left, right] = [edges[at].length, edges[at + 1].length];
    const room = left && right ? (left + right) / 2 + 1.5 : 1.5 + left / 4;
    return `minmax(${room}ch, ${Math.sqrt(length)}fr)`;
  };
  const margin = `minmax(${Math.max(mark.length / 2, 7)}ch, auto)`;
  picture.style.gridTemplateColumns = [margin, ...lengths.map(column), margin].join(" ");
  return Object.assign(picture, { role: "img", ariaLabel: `${label}; ${mark}` });
}

const hex = (number) => `0x${number.toString(16)}`;

function hexView(rows) {
  const seen = new Set();
  const half = (address, digits, marks) => {
    const [bytes, letters] = [span("bytes"), span("letters")];
    digits.match(/../g)?.forEach((pair, at) => {
      const state = BYTE_STATES[marks[at]];
      const code = parseInt(pair, 16);
      const title = `${hex(address + BigInt(at))}: ${state}`;
      seen.add(state).add(pair === "--" && "inaccessible");
      bytes.append(element("span", { className: state, title }, pair));
      const letter = code >= 32 && code < 127 ? String.fromCharCode(code) : "·";
      letters.append(span(state, pair === "--" ? " " : letter));
    });
    const label = span("address muted", hex(address).padStart(rows.at(-1).address.length));
    return part("hex-half", label, bytes, letters);
  };
  // In halves, which go one below the other where there is no room.
  const row = ({ address, digits, marks }) =>
    part(
      "hex-row",
      half(BigInt(address), digits.slice(0, 16), marks),
      half(BigInt(address) + 8n, digits.slice(16), marks.slice(8)),
    );
  const grid = part("hex", ...rows.map(row));
  const key = (state) =>
    span("", span(`swatch ${state}`, state === "inaccessible" ? "--" : "00"), state);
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
