// The findings, the tree and the inspectors. The program's text only ever becomes text nodes.

function link(text, action) {
  const onclick = (event) => {
    event.stopPropagation();
    action();
  };
  return element("button", { className: "link", onclick }, text);
}

function showFindings(findings, reveal) {
  const card = ({ kind, message, view, view_id, cause }) =>
    element(
      "div",
      { className: "finding", onclick: () => reveal(view_id) },
      element("span", { className: "badge error" }, kind.replace(/-(?=views?$)/, " ")),
      element(
        "p",
        {},
        ...message.split("`").map((part, at) => (at % 2 ? element("b", {}, part) : part)),
      ),
      link(`View: ${view}`, () => reveal(view_id)),
      element("span", { className: "muted" }, " · "),
      link(`Cause: ${cause.view}`, () => reveal(cause.view_id)),
    );
  const allClear = element("p", { className: "muted" }, "Every view has the room it needs.");
  fill("findings", findings.length ? findings.map(card) : [allClear]);
}

/** Returns the row of each view, in the tree's order. */
function showTree(roots) {
  const rows = new Map();
  const add = (view, depth) => {
    const title = view === view.window && (view.properties.windowTitle ?? view.properties.title);
    const note = title || (!view.name.startsWith(view.class) && view.class);
    const row = element(
      "div",
      { className: "row", role: "treeitem", ariaLevel: depth + 1 },
      element("span", {}, view.name),
      note && element("span", { className: "muted" }, note),
    );
    row.dataset.id = view.id;
    row.style.setProperty("--depth", depth);
    row.classList.toggle("layout", view.role === "layout");
    row.classList.toggle("unseen", !view.visible);
    row.classList.toggle("faulty", view.findings.length > 0);
    row.classList.toggle("blamed", view.blamed.size > 0 && !view.findings.length);
    rows.set(view, row);
    // What a hidden view holds is listed once it is in focus.
    if (!view.visible && roots[0].visible) return;
    for (const child of view.children) add(child, depth + 1);
  };
  for (const root of roots) add(root, 0);
  fill("tree", rows.values());
  return rows;
}

function showObject(view) {
  const { source } = view;
  const place = source && `${source.file.split("/").pop()}:${source.line}`;
  const facts = {
    class: view.class,
    created: source
      ? element("code", { title: source.file }, `${place} in ${source.function}`)
      : "by the toolkit",
    visible: view.visible ? "yes" : "no",
    ...view.properties,
  };
  const entries = Object.entries(facts).flatMap(([name, value]) => [
    element("dt", {}, name),
    element("dd", {}, value),
  ]);
  fill("object", [element("h3", {}, view.name), element("dl", {}, ...entries)]);
}

function showSize(view) {
  const measure = (name, at) =>
    element(
      "div",
      {},
      element("b", {}, String(view.frame[at])),
      element("span", { className: "muted" }, name),
    );
  const constraint = (rule) => {
    const isShort = view.findings.some(({ axis, has }) => axis === rule.axis && has < rule.value);
    const state =
      (view.blamed.has(rule) && "blamed") ||
      (isShort && rule.kind === "content" && "unmet") ||
      (rule.binding ? "binding" : "inactive");
    return element(
      "div",
      { className: `constraint ${state}`, title: state },
      state === "unmet" ? `${rule.text}, not met` : rule.text,
      rule.spelling && element("code", {}, rule.spelling),
    );
  };
  const groups = { Horizontal: "horizontal", Vertical: "vertical", Placement: null };
  const sections = Object.entries(groups).flatMap(([title, axis]) => {
    const rules = view.constraints.filter((rule) => rule.axis === axis);
    rules.sort((a, b) => b.binding - a.binding);
    return rules.length ? [element("h3", {}, title), ...rules.map(constraint)] : [];
  });
  const frame = ["x", "y", "width", "height"].map(measure);
  fill("size", [element("div", { className: "frame" }, ...frame), ...sections]);
}
