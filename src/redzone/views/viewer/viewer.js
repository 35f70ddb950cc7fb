// What is selected, in focus and searched for, and the controls that change it.

const stage = new Stage();
const scene = new Scene(byId("scene"));
const tree = new Tree(byId("tree"), { select, focusOn });
const cards = new Findings((id) => select(snapshot.views[id]));
const address = new Address(followAddress);
let snapshot = null;
let selected = null;
let focused = null;

function openSnapshot(next) {
  snapshot = next;
  const { number, toolkit, windows, views, findings, unchecked } = snapshot;
  const widgets = views.filter((view) => view.role !== "layout");
  byId("snapshot").value = number;
  byId("verdict").className = `badge ${findings.length ? "error" : "good"}`;
  byId("verdict").textContent = counted(findings.length, "finding");
  byId("gaps").textContent = `${unchecked.length} not checked`;
  byId("gaps").hidden = !unchecked.length;
  byId("summary").textContent =
    `${toolkit} · ${counted(windows.length, "window")} · ${counted(widgets.length, "view")}`;
  cards.show(snapshot);
  tree.carryFolds(snapshot);
  selected = (selected && counterpart(selected, snapshot)) ?? firstOfInterest();
  focused = (focused && counterpart(focused, snapshot)) ?? null;
}

function firstOfInterest() {
  return snapshot.views[snapshot.findings[0]?.view_id ?? 0];
}

function listViews() {
  const search = byId("search").value.trim();
  tree.show(focused ? [focused] : snapshot.windows, snapshot.views, search);
  byId("found").textContent = search && `${counted(tree.found.length, "view")} found`;
  byId("unfocus").hidden = !focused;
}

function showSelection() {
  if (focused && !ancestry(selected).includes(focused)) {
    focused = null;
    scene.move(FITTED);
    listViews();
  }
  tree.mark(selected);
  cards.mark(selected);
  showObject(selected);
  showSize(selected);
  stage.bringForward(selected);
  scene.show(stage.planes(focused ?? selected.window, selected), selected);
  byId("note").textContent = noteOnPicture();
  scene.moveToSelection();
  aim({});
}

function noteOnPicture() {
  if (!scene.showsSelection) return `${selected.name} is not on show, so it is not in the picture.`;
  const page = ancestry(selected).find(isBehind);
  return page ? `${page.tab || page.name} is a background page, so it is only sketched.` : "";
}

/** Changes in a row with the same `gesture` are one step of the history. */
function select(view, gesture) {
  if (view.window !== selected.window) scene.move(FITTED);
  selected = view;
  showSelection();
  address.write(place(), gesture);
}

/** Show only this view's subtree, or everything if it is null. */
function focusOn(view) {
  if (view !== focused) scene.move(FITTED);
  focused = view;
  listViews();
  select(view ?? selected);
}

function search() {
  listViews();
  select(tree.found[0] ?? selected, "search");
}

function selectFound(distance) {
  const { found } = tree;
  const next = found.at((found.indexOf(selected) + distance) % found.length);
  if (next) select(next, "keys");
}

function aim(camera) {
  scene.move(camera);
  for (const name of ["zoom", "spacing"]) byId(name).value = scene.camera[name];
}

function setClipping(clips) {
  stage.clips = byId("clip").checked = clips;
  stage.reset();
  showSelection();
}

function place() {
  return {
    snapshot: String(snapshot.number + 1),
    view: String(selected.id),
    focus: focused && String(focused.id),
    search: byId("search").value,
  };
}

function followAddress() {
  const given = address.read();
  const numbered = (list, name, first = 0) => list[parseInt(given.get(name), 10) - first];
  const next = numbered(report.snapshots, "snapshot", 1);
  openSnapshot(next ?? report.snapshots[report.findings[0]?.snapshot ?? 0]);
  selected = numbered(snapshot.views, "view") ?? firstOfInterest();
  focused = numbered(snapshot.views, "focus") ?? null;
  byId("search").value = given.get("search") ?? "";
  listViews();
  showSelection();
  address.amend(place());
}

/** A narrow page has room for one panel under the scene. */
function showPanel(name) {
  document.body.dataset.panel = name;
  for (const button of byId("panels").children) button.ariaPressed = button.value === name;
}

function listenToKeys() {
  byId("search").onkeydown = (event) => {
    const distance = { ArrowDown: 1, ArrowUp: -1, Enter: event.shiftKey ? -1 : 1 }[event.key];
    if (!distance) return;
    event.preventDefault();
    if (tree.found.length) selectFound(distance);
    else byId("tree").focus();
  };
  document.onkeydown = (event) => {
    const isPlain = !event.ctrlKey && !event.metaKey && !event.altKey;
    const isTyped = event.target === byId("tree") && /^[\p{L}\p{N}_]$/u.test(event.key);
    if (event.key === "Escape" && byId("search").value) {
      event.preventDefault();
      byId("search").value = "";
      search();
    } else if (event.key === "Escape") {
      focusOn(null);
    } else if (isPlain && event.target !== byId("search") && (event.key === "/" || isTyped)) {
      if (!isTyped) event.preventDefault();
      showPanel("hierarchy");
      byId("search").focus();
      byId("search").select();
    }
  };
}

for (const { number, size, findings } of report.snapshots) {
  const label = `${size ? size.join(" × ") : "own size"}, ${counted(findings.length, "finding")}`;
  byId("snapshot").add(new Option(`Snapshot ${number + 1}: ${label}`, number));
}
listenToKeys();
listenToPointer(scene, {
  aim,
  select,
  // The view in focus can fill the canvas, so it too leads back.
  focusOn: (view) => focusOn(view === focused ? null : view),
});
byId("snapshot").onchange = (event) => {
  openSnapshot(report.snapshots[event.target.value]);
  listViews();
  select(selected);
};
byId("search").oninput = search;
byId("spacing").oninput = (event) => aim({ spacing: event.target.valueAsNumber });
byId("zoom").oninput = (event) => aim({ zoom: event.target.valueAsNumber });
byId("clip").onchange = (event) => setClipping(event.target.checked);
byId("flat").onclick = () => aim({ yaw: 0, pitch: 0 });
byId("reset").onclick = () => {
  aim(HOME);
  setClipping(true);
};
byId("gaps").onclick = () => {
  showPanel("findings");
  byId("unchecked").scrollIntoView({ block: "end" });
};
byId("unfocus").onclick = () => focusOn(null);
for (const button of byId("panels").children) {
  button.onclick = () => {
    showPanel(button.value);
    tree.mark(selected); // A hidden list cannot scroll to its row.
  };
}
showPanel("findings");
followAddress();
