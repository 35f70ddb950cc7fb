// What is selected and in focus, and the mouse and keys that change it.

const byId = (id) => document.getElementById(id);
const report = JSON.parse(byId("document").textContent);
const images = await Promise.all(
  report.images.map((png) => {
    const bytes = Uint8Array.from(atob(png), (char) => char.charCodeAt(0));
    return createImageBitmap(new Blob([bytes], { type: "image/png" }));
  }),
);
const scene = new Scene(byId("scene"), images);
const counted = (number, noun) => `${number || "no"} ${noun}${number === 1 ? "" : "s"}`;
const findingsOf = (number) => report.findings.filter((each) => each.snapshot === number);
let windows = [];
let views = [];
let rows = new Map();
let focused = null;

function openSnapshot(number) {
  const snapshot = report.snapshots[number];
  const findings = findingsOf(number);
  windows = snapshot.windows;
  views = [];
  const index = (view, root) => {
    views[view.id] = Object.assign(view, { window: root, findings: [], blamed: new Set() });
    for (const child of view.children) index(child, root);
  };
  for (const root of windows) index(root, root);
  for (const finding of findings) {
    views[finding.view_id].findings.push(finding);
    const owner = views[finding.cause.view_id];
    owner.blamed.add(owner.constraints[finding.cause.constraint_index]);
  }
  byId("snapshot").value = number;
  byId("verdict").className = `badge ${findings.length ? "error" : "good"}`;
  byId("verdict").textContent = counted(findings.length, "finding");
  const widgets = views.filter((view) => view.role !== "layout");
  byId("summary").textContent =
    `${snapshot.toolkit} · ${counted(windows.length, "window")} · ${counted(widgets.length, "view")}`;
  showFindings(findings, reveal);
  scene.selected = views[findings[0]?.view_id ?? 0];
  focusOn(null);
}

function select(view) {
  rows.get(scene.selected)?.removeAttribute("aria-selected");
  scene.selected = view;
  rows.get(view)?.setAttribute("aria-selected", "true");
  rows.get(view)?.scrollIntoView({ block: "nearest" });
  showObject(view);
  showSize(view);
  scene.show(focused ?? view.window);
  aim({});
}

/** Show only this view's subtree, or everything if it is null. */
function focusOn(view) {
  focused = view;
  rows = showTree(view ? [view] : windows);
  byId("unfocus").hidden = !view;
  select(view ?? scene.selected);
}

function reveal(id) {
  if (!rows.has(views[id])) focusOn(null);
  select(views[id]);
}

function aim(camera) {
  scene.move(camera);
  byId("zoom").value = scene.camera.zoom;
}

function listenToCanvas(canvas) {
  const viewAt = (event) => scene.pick(event.offsetX, event.offsetY);
  let drag = null;
  canvas.onpointerdown = (event) => {
    canvas.setPointerCapture(event.pointerId);
    drag = { x: event.clientX, y: event.clientY, from: { ...scene.camera }, moved: false };
  };
  canvas.onpointermove = (event) => {
    if (!drag || !event.buttons) return;
    const [dx, dy] = [event.clientX - drag.x, event.clientY - drag.y];
    drag.moved ||= Math.hypot(dx, dy) > 3;
    if (!drag.moved) return;
    const { yaw, pitch, panX, panY } = drag.from;
    const pans = event.shiftKey || event.buttons !== 1;
    aim(pans ? { panX: panX + dx, panY: panY + dy } : { yaw: yaw - dx / 200, pitch: pitch + dy / 200 });
  };
  canvas.onclick = (event) => {
    const view = !drag?.moved && viewAt(event);
    if (view) select(view);
  };
  canvas.ondblclick = (event) => {
    const view = viewAt(event);
    // The view in focus can fill the canvas, so it too leads back.
    focusOn(view && view !== focused ? view : null);
  };
  canvas.onwheel = (event) => {
    event.preventDefault();
    const { zoom, panX, panY } = scene.camera;
    const { min, max } = byId("zoom");
    const next = Math.min(Math.max(zoom - event.deltaY / 400, min), max);
    // Keep the point under the pointer where it is.
    const keep = (pan, offset) => offset + (pan - offset) * 2 ** (next - zoom);
    aim({
      zoom: next,
      panX: keep(panX, event.offsetX - canvas.clientWidth / 2),
      panY: keep(panY, event.offsetY - canvas.clientHeight / 2),
    });
  };
}

function listenToTree(tree) {
  const withView = (action) => (event) => {
    const row = event.target.closest(".row");
    if (row) action(views[row.dataset.id]);
  };
  tree.onclick = withView(select);
  tree.ondblclick = withView(focusOn);
  tree.onkeydown = (event) => {
    const row = rows.get(scene.selected);
    const next = { ArrowDown: row?.nextSibling, ArrowUp: row?.previousSibling }[event.key];
    if (next) {
      event.preventDefault();
      select(views[next.dataset.id]);
    }
    if (event.key === "Enter") focusOn(scene.selected);
  };
}

function setSpacing() {
  scene.spacing = byId("spacing").valueAsNumber;
  scene.redraw();
}

report.snapshots.forEach(({ size }, number) => {
  const label = size ? size.join(" × ") : "own size";
  const found = counted(findingsOf(number).length, "finding");
  byId("snapshot").add(new Option(`Snapshot ${number + 1}: ${label}, ${found}`, number));
});
listenToCanvas(byId("scene"));
listenToTree(byId("tree"));
byId("snapshot").onchange = (event) => openSnapshot(Number(event.target.value));
byId("spacing").oninput = setSpacing;
byId("zoom").oninput = (event) => aim({ zoom: event.target.valueAsNumber });
byId("flat").onclick = () => aim({ yaw: 0, pitch: 0 });
byId("reset").onclick = () => aim(HOME);
byId("unfocus").onclick = () => focusOn(null);
document.onkeydown = (event) => {
  if (event.key === "Escape") focusOn(null);
};
setSpacing();
openSnapshot(report.findings[0]?.snapshot ?? 0);
