// The document, with the links between its views that JSON cannot hold.

const byId = (id) => document.getElementById(id);
const counted = (number, noun) => `${number || "no"} ${noun}${number === 1 ? "" : "s"}`;
const report = JSON.parse(byId("document").textContent);

for (const [number, snapshot] of report.snapshots.entries()) {
  Object.assign(snapshot, { number, views: [], findings: [] });
  const link = (view, parent) => {
    const links = { parent, window: parent?.window ?? view, findings: [], blamed: new Set() };
    snapshot.views[view.id] = Object.assign(view, links, { holdsFault: false });
    for (const child of view.children) link(child, view);
  };
  for (const root of snapshot.windows) link(root, null);
}
for (const finding of report.findings) {
  const { views, findings } = report.snapshots[finding.snapshot];
  const owner = views[finding.cause.view_id];
  findings.push(finding);
  views[finding.view_id].findings.push(finding);
  for (const view of ancestry(views[finding.view_id])) view.holdsFault = true;
  owner.blamed.add(owner.constraints[finding.cause.constraint_index]);
}

/** From the view up to its window. */
function ancestry(view) {
  const views = [];
  for (let each = view; each; each = each.parent) views.push(each);
  return views;
}

/** The words that the user sees on the view. */
function textOf({ properties }) {
  const { windowTitle, title, text, currentText, placeholderText } = properties;
  return text ?? currentText ?? title ?? windowTitle ?? placeholderText ?? "";
}

/** The same view in another snapshot. Ids shift when views come and go, and titles can change. */
function counterpart(view, snapshot) {
  const likeness = (other) =>
    2 * (textOf(other.window) === textOf(view.window)) + (other.id === view.id);
  return snapshot.views
    .filter((other) => other.name === view.name && other.window.name === view.window.name)
    .sort((a, b) => likeness(b) - likeness(a))[0];
}
