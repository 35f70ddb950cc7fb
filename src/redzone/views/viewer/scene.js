// The exploded hierarchy. The projection is orthographic, so each layer is one affine transform
// on a 2D canvas, which stays fast with thousands of views and needs no GPU.

const HOME = { yaw: -0.62, pitch: 0.24, zoom: 0, panX: 0, panY: 0 };
const STEEPEST = 1.45;
const CROWDED = 500;
const REST_MS = 150;
const ON_BACKDROP = new Set(["text", "control", "drawing"]);

/** Give each view a layer above its parent, and above any earlier sibling that it covers. */
function stack(view, layer, planes) {
  const [x, y, width, height] = view.frame;
  planes.push({ view, layer, x, y, width, height });
  let top = layer;
  const placed = [];
  // Qt keeps a dock that is behind a tab "visible", far outside its window.
  const isParked = (child) => child.placement === "pane" && !covers(child.frame, view.frame);
  for (const child of view.children.filter((each) => each.visible && !isParked(each))) {
    let base = layer;
    for (const other of placed) {
      if (other.top > base && covers(other.frame, child.frame)) base = other.top;
    }
    const reached = stack(child, base + 1, planes);
    placed.push({ frame: child.frame, top: reached });
    top = Math.max(top, reached);
  }
  return top;
}

function covers(a, b) {
  return a[0] < b[0] + b[2] && b[0] < a[0] + a[2] && a[1] < b[1] + b[3] && b[1] < a[1] + a[3];
}

/** The colour of a window's background, against which its text is meant to be read. */
function backdropOf(image) {
  const context = new OffscreenCanvas(1, 1).getContext("2d");
  context.drawImage(image, -Math.floor(image.width / 2), -Math.floor(image.height / 2));
  const [red, green, blue, alpha] = context.getImageData(0, 0, 1, 1).data;
  return `rgb(${red} ${green} ${blue} / ${alpha / 255})`;
}

class Scene {
  camera = { ...HOME };
  spacing = 0;
  root = null;
  selected = null;
  #planes = [];
  #extent = { x: 0, y: 0, width: 1, height: 1, layers: 0 };
  #backdrop = "transparent";
  #scheduled = false;
  #rough = false;
  #resting = 0;

  constructor(canvas, images) {
    this.canvas = canvas;
    this.images = images;
    new ResizeObserver(() => this.redraw()).observe(canvas);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.redraw());
  }

  show(root) {
    if (root === this.root) return;
    this.root = root;
    const { image } = root.window;
    this.#backdrop = image ? backdropOf(this.images[image.index]) : "transparent";
    const planes = [];
    const layers = stack(root, 0, planes);
    this.#planes = planes.sort((a, b) => a.layer - b.layer);
    const [x, y, width, height] = root.frame;
    this.#extent = { x, y, width: Math.max(width, 40), height: Math.max(height, 40), layers };
    this.move({ zoom: 0, panX: 0, panY: 0 });
  }

  move(change) {
    const camera = Object.assign(this.camera, change);
    for (const angle of ["yaw", "pitch"]) {
      camera[angle] = Math.min(Math.max(camera[angle], -STEEPEST), STEEPEST);
    }
    this.redraw();
  }

  /** The function from a layer to its matrix, which maps window pixels to canvas pixels. */
  #projection() {
    const { yaw, pitch, zoom, panX, panY } = this.camera;
    const { x, y, width, height, layers } = this.#extent;
    const step = (this.spacing * Math.max(width, height)) / 100 / Math.max(layers, 4);
    const across = [Math.cos(yaw), Math.sin(yaw) * Math.sin(pitch)];
    const down = [0, Math.cos(pitch)];
    const out = [-Math.sin(yaw), Math.cos(yaw) * Math.sin(pitch)];
    const reach = (axis) =>
      Math.abs(across[axis]) * width + down[axis] * height + Math.abs(out[axis]) * step * layers;
    const { clientWidth, clientHeight } = this.canvas;
    const fit = Math.min((clientWidth * 0.88) / reach(0), (clientHeight * 0.78) / reach(1), 2);
    const scale = fit * 2 ** zoom;
    const centre = [clientWidth / 2 + panX, clientHeight / 2 - 10 + panY];
    return (layer) => {
      const depth = (layer - layers / 2) * step;
      const origin = (axis) =>
        centre[axis] +
        scale * (out[axis] * depth - across[axis] * (x + width / 2) - down[axis] * (y + height / 2));
      return new DOMMatrix([...[...across, ...down].map((n) => n * scale), origin(0), origin(1)]);
    };
  }

  /** The frontmost view under a point of the canvas. */
  pick(canvasX, canvasY) {
    const project = this.#projection();
    const points = [];
    return this.#planes.findLast(({ layer, x, y, width, height }) => {
      points[layer] ??= project(layer).inverse().transformPoint({ x: canvasX, y: canvasY });
      return covers([x, y, width, height], [points[layer].x, points[layer].y, 0, 0]);
    })?.view;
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
    const style = getComputedStyle(canvas);
    const colour = (name) => style.getPropertyValue(`--${name}`);
    const project = this.#projection();
    let selection = null;
    for (const [layer, planes] of Map.groupBy(this.#planes, (plane) => plane.layer)) {
      const matrix = new DOMMatrix().scale(devicePixelRatio).multiply(project(layer));
      const pixel = 1 / Math.max(Math.hypot(matrix.a, matrix.b), matrix.d);
      context.setTransform(matrix);
      context.fillStyle = this.#backdrop;
      for (const { view } of planes.filter((plane) => plane.view.image)) {
        if (ON_BACKDROP.has(view.role) && !this.#rough) context.fillRect(...view.image.frame);
        context.drawImage(this.images[view.image.index], ...view.image.frame);
      }
      // Hairlines take a fast path that wider strokes do not.
      context.lineWidth = 0.9 * pixel;
      context.strokeStyle = colour("faint");
      for (const { view } of planes) {
        if (!this.#rough || view.children.length) context.strokeRect(...view.frame);
      }
      context.lineWidth = 1.5 * pixel * devicePixelRatio;
      for (const plane of planes) {
        markFaults(context, colour, plane);
        if (plane.view !== this.selected) continue;
        selection = { matrix, pixel };
        if (!plane.view.findings.length) wash(context, colour("accent"), 0.14, plane.view.frame);
        context.strokeStyle = colour(plane.view.findings.length ? "error" : "accent");
        context.lineWidth *= 1.7;
        context.strokeRect(...plane.view.frame);
        context.lineWidth /= 1.7;
      }
    }
    if (!selection) return;
    // Traced again on top, so that it can be found behind other layers.
    context.setTransform(selection.matrix);
    context.strokeStyle = colour(this.selected.findings.length ? "error" : "accent");
    context.lineWidth = selection.pixel * devicePixelRatio;
    context.setLineDash([4 * context.lineWidth]);
    context.strokeRect(...this.selected.frame);
  }
}

function wash(context, colour, alpha, area) {
  context.fillStyle = colour;
  context.globalAlpha = alpha;
  context.fillRect(...area);
  context.globalAlpha = 1;
}

/** Amber for a rule that is blamed, red for a view at fault and the room that it lacks. */
function markFaults(context, colour, plane) {
  const { view, x, y, width, height } = plane;
  if (!view.findings.length && !view.blamed.size) return;
  for (const area of [...view.blamed].map((rule) => marginArea(plane, rule)).filter(Boolean)) {
    wash(context, colour("highlight"), 0.75, area);
  }
  for (const { axis, needs, has } of view.findings.filter((each) => each.needs > each.has)) {
    const lost = needs - has;
    const area = axis === "vertical" ? [x, y + has, width, lost] : [x + has, y, lost, height];
    wash(context, colour("error"), 0.45, area);
  }
  context.strokeStyle = colour(view.findings.length ? "error" : "highlight");
  context.strokeRect(x, y, width, height);
}

/** The strip that a margin keeps empty, inside or around its view. */
function marginArea({ x, y, width, height }, { kind, side, value }) {
  const outside = kind === "padding" ? value : 0;
  return {
    top: [x, y - outside, width, value],
    bottom: [x, y + height - value + outside, width, value],
    left: [x - outside, y, value, height],
    right: [x + width - value + outside, y, value, height],
  }[side];
}
