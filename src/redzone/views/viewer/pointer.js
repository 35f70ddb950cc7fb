// What the mouse does on the scene.

function listenToPointer(scene, { aim, select, focusOn }) {
  const { canvas } = scene;
  const viewAt = (event) => scene.pick(event.offsetX, event.offsetY);
  let drag = null;
  let clicked = null;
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
    if (event.detail > 1) return; // The first click may have scrolled another view under this one.
    clicked = !drag?.moved && viewAt(event);
    if (clicked) select(clicked);
  };
  canvas.ondblclick = () => focusOn(clicked || null);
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
