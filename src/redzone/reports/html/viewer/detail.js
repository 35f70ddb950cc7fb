// The right-hand side: one finding, or the growth by site.

let shownStacks, shownRing;

const fitRing = () => shownRing?.fit(shownRing.node.clientWidth);
addEventListener("resize", fitRing);

function card(title, ...children) {
  return element(
    "section",
    { className: "card padded" },
    element("h2", {}, ...[title].flat()),
    ...children,
  );
}

function headline(message, ...facts) {
  const title = element(
    "h3",
    { id: "headline", className: message.length > 85 ? "long" : "" },
    message,
  );
  return part("headline", title, part("facts", ...facts));
}

function copyable(label, text) {
  const code = element("code", {}, text);
  const button = element("button", {}, "Copy");
  button.onclick = async () => {
    getSelection().selectAllChildren(code);
    // A page served by plain HTTP has no clipboard, and leaves the text selected.
    await navigator.clipboard?.writeText(text).then(
      () => (button.textContent = "Copied"),
      () => {},
    );
  };
  return part("copyable", span("muted", label), code, button);
}

function showDetail(...children) {
  fill("detail", children.filter(Boolean));
  document.getElementById("detail").scrollTop = 0;
}

function sourceCaution({ tabs, statementDiffers }) {
  const quoted = tabs.flatMap(framesOf).filter((frame) => frame.isUsers && frame.source !== null);
  const doubts = new Set(quoted.map((frame) => frame.doubt).filter(Boolean));
  if (!doubts.size && !(statementDiffers && quoted.length)) return null;
  const why = [...doubts].join("; ") || "its guilty line differs";
  return part("caution", `The source shown may not be the one that was run: ${why}.`);
}

function hintLine(hint) {
  return element("p", { className: "hint" }, element("b", {}, "Hint: "), hint);
}

function showFinding(finding) {
  const { kind, tone, count, ring, block, memory, lost, hints, rerun, suppression } = finding;
  const stacks = (shownStacks = new Stacks(finding.tabs));
  shownRing = ring && ringGraph(ring, stacks);
  showDetail(
    headline(
      finding.message,
      span(`badge ${tone}`, kind),
      count > 1 && span("badge", `${count.toLocaleString("en")} times`),
      finding.tests && span("badge", finding.tests),
      finding.process && span("muted", finding.process),
    ),
    finding.late && part("caution", finding.late),
    sourceCaution(finding),
    ring && card(kind === "deadlock" ? "Who waits for whom" : "The cycle", shownRing.node),
    stacks.node,
    (block || memory) &&
      part(
        "side-by-side",
        block && card(["Block", span("subtitle", block.title)], blockPicture(block)),
        memory && card("Memory", hexView(memory)),
      ),
    lost &&
      card(
        "What is lost",
        barChart(lost, (site, ...rest) => stacks.opener(site.stack, ...rest)),
      ),
    (hints || rerun || suppression) &&
      card(
        "What to do",
        ...(hints ?? []).map(hintLine),
        rerun && copyable("To stop at the guilty instruction", rerun),
        suppression && copyable("To suppress, add to a --suppressions file", suppression),
      ),
  );
  stacks.show(finding.tabs[0]);
  fitRing();
}

/** `onChoose` hears of each site that the reader turns to from `first`. */
function showGrowth({ title, hint, total, sites }, first, onChoose) {
  const about = part("site-detail");
  const rows = new Map();
  const choose = (site) => {
    for (const [each, row] of rows) row.ariaPressed = each === site;
    const stacks = (shownStacks = new Stacks(site.tabs));
    const holders = card(site.keeping, chainGraph(site.chain, stacks));
    about.replaceChildren(...[sourceCaution(site), holders, stacks.node].filter(Boolean));
    stacks.show(site.tabs[0]);
  };
  const chart = barChart(sites, (site, properties, ...children) => {
    const onclick = () => {
      choose(site);
      onChoose(site);
    };
    const row = element("button", { ...properties, onclick }, ...children);
    rows.set(site, row);
    return row;
  });
  onArrows(chart, "ArrowUp", "ArrowDown", (distance) => {
    const at = [...rows.values()].indexOf(document.activeElement);
    const site = sites[clamp(at + distance, sites.length - 1)];
    rows.get(site).focus();
    choose(site);
    onChoose(site, "stepping");
  });
  showDetail(
    headline("Growth by site", span("badge", total), span("muted", title)),
    hint && part("card padded", hintLine(hint)),
    sites.length && card("Largest first", chart),
    about,
  );
  if (!first) return;
  choose(first);
  keepInView(chart, rows.get(first).offsetTop, rows.get(first).offsetHeight);
}
