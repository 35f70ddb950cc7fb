// The exploded hierarchy. The projection is orthographic, so each layer is one affine transform
// on a 2D canvas, which stays fast with thousands of views and needs no GPU.

const FITTED = { zoom: 0, panX: 0, panY: 0 };
const HOME = { yaw: -0.62, pitch: 0.24, spacing: 150, ...FITTED };
const STEEPEST = 1.45;
const CROWDED = 500;
const REST_MS = 150;

class Scene {
  camera = { ...HOME };
  #planes = [];
  #selection = null;
  #extent = { x: 0, y: 0, width: 1, height: 1, layers: 0 };
  #palette = null;
  #scheduled = false;
  #rough = false;
  #resting = 0;

  constructor(canvas) {
    this.canvas = canvas;
    new ResizeObserver(() => this.redraw()).observe(canvas);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.redraw());
  }

  /** `planes` are the stage's, so the first is that of the outermost view. */
  show(planes, selected) {
    const root = planes[0].view;
    const [x, y, width, height] = root.frame;
    const layers = planes.at(-1).layer;
    this.#planes = planes;
    this.#selection = planes.find((plane) => plane.view === selected);
    this.#palette = paletteOf(root.window);
    this.#extent = { x, y, width: Math.max(width, 40), height: Math.max(height, 40), layers };
    this.redraw();
  }

  get showsSelection() {
    return Boolean(this.#selection);
  }

  move(change) {
    const camera = Object.assign(this.camera, change);
    for (const angle of ["yaw", "pitch"]) {
      camera[angle] = Math.min(Math.max(camera[angle], -STEEPEST), STEEPEST);
    }
    this.redraw();
  }

  moveToSelection() {
    if (!this.#selection) return;
    const { layer, frame } = this.#selection;
    const corners = DOMQuad.fromRect(new DOMRect(...frame));
    const matrix = this.#projection()(layer);
    const points = [corners.p1, corners.p2, corners.p3, corners.p4];
    const box = new DOMQuad(...points.map((point) => matrix.transformPoint(point))).getBounds();
    const room = [0, 0, this.canvas.clientWidth, this.canvas.clientHeight];
    const [dx, dy] = moveIntoView([box.x, box.y, box.width, box.height], room);
    this.move({ panX: this.camera.panX + dx, panY: this.camera.panY + dy });
  }

  /** The function from a layer to its matrix, which maps window pixels to canvas pixels. */
  #projection() {
    const { yaw, pitch, spacing, zoom, panX, panY } = this.camera;
    const { x, y, width, height, layers } = this.#extent;
    const step = (spacing * Math.max(width, height)) / 100 / Math.max(layers, 4);
    const across = [Math.cos(yaw), Math.sin(yaw) * Math.sin(pitch)];
    const down = [0, Math.cos(pitch)];
    const out = [-Math.sin(yaw), Math.cos(yaw) * Math.sin(pitch)];
    const reach = (axis) =>
      Math.abs(across[axis]) * width + down[axis] * height + Math.abs(out[axis]) * step * layers;
    const { clientWidth, clientHeight } = this.canvas;
    const fit = Math.min((clientWidth * 0.92) / reach(0), (clientHeight * 0.9) / reach(1), 2);
    const scale = fit * 2 ** zoom;
    const centre = [clientWidth / 2 + panX, clientHeight / 2 + panY];
    return (layer) => {
      const depth = (layer - layers / 2) * step;
      const origin = (axis) =>
        centre[axis] +
        scale * (out[axis] * depth - across[axis] * (x + width / 2) - down[axis] * (y + height / 2));
      return new DOMMatrix([...[...across, ...down].map((n) => n * scale), origin(0), origin(1)]);
    };
  }

  /** The view that is seen at a point of the canvas, or else the frontmost transparent one. */
  pick(canvasX, canvasY) {
    const project = this.#projection();
    const points = [];
    const pointOn = (layer) => {
      const { x, y } = project(layer).inverse().transformPoint({ x: canvasX, y: canvasY });
      return [x, y];
    };
    const hits = this.#planes.filter(({ layer, frame }) =>
      overlap(frame, [...(points[layer] ??= pointOn(layer)), 0, 0]),
    );
    const seen = hits.findLast((plane) => isSolidAt(plane, points[plane.layer]));
    const isBackground = ({ view }) => view.role === "container";
    // A bare background says less than the outline of a container on it.
    return (seen && !isBackground(seen) ? seen : hits.at(-1))?.view;
  }

  /** A crowded scene is drawn roughly while it moves, and properly once it rests. */
  redraw(rough = this.#planes.length > CROWDED) {
    clearTimeout(this.#resting);
    if (rough) this.#resting = setTimeout(() => this.redraw(false), REST_MS);
    this.#rough = rough;
    if (this.#scheduled) return;
    this.#scheduled = true;
    requestAnimationFrame(() => {
      this.#scheduled = false;
      this.#draw();
    });
  }

  #draw() {
    const { canvas } = this;
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = canvas.clientHeight * devicePixelRatio;
    const context = canvas.getContext("2d");
    context.imageSmoothingEnabled = !this.#rough;
    const painter = new Painter(context, this.#palette);
    const project = this.#projection();
    const useLayer = (layer) =>
      painter.useLayer(new DOMMatrix().scale(devicePixelRatio).multiply(project(layer)));
    const isTraced = (plane) => plane === this.#selection && plane.view.findings.length;
    for (const [layer, planes] of Map.groupBy(this.#planes, (plane) => plane.layer)) {
      useLayer(layer);
      for (const plane of planes) painter.picture(plane, this.#rough);
      painter.hairlines(this.#rough ? planes.filter(({ view }) => view.children.length) : planes);
      for (const plane of planes) if (!isTraced(plane)) painter.faults(plane);
      if (layer === this.#selection?.layer) painter.selection(this.#selection);
    }
    if (!this.#selection) return;
    useLayer(this.#selection.layer);
    painter.trace(this.#selection);
  }
}
