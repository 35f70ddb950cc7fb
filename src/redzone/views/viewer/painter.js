// Paints planes on a canvas whose transform already maps their window's pixels.

const ON_BACKDROP = new Set(["text", "control", "drawing", "field", "gauge"]);
const SKETCH_FONT = "12px sans-serif";

/** Whether the plane hides what is behind it at this point. */
function isSolidAt({ view, shift, isSketch }, point) {
  if (ON_BACKDROP.has(view.role)) return true;
  return !isSketch && isOpaque(view, AXES.map((axis) => point[axis] - shift[axis]));
}

class Painter {
  pixel = 1; // The size of a screen pixel on the present layer.

  constructor(context, palette) {
    const style = getComputedStyle(context.canvas);
    this.context = context;
    this.palette = palette;
    this.colour = (name) => style.getPropertyValue(`--${name}`);
    context.font = SKETCH_FONT;
    context.textBaseline = "middle";
  }

  useLayer(matrix) {
    this.context.setTransform(matrix);
    this.pixel = 1 / Math.max(Math.hypot(matrix.a, matrix.b), matrix.d);
  }

  picture(plane, isRough) {
    const { view, frame, isSketch } = plane;
    const { context } = this;
    const image = !isSketch && view.image;
    if (!isRough) {
      context.fillStyle = this.palette.backdrop;
      if (ON_BACKDROP.has(view.role) || isBehind(view)) context.fillRect(...frame);
      // Tk has no picture of what the stage has scrolled into view.
      const isUncovered = () => plane.shift.some(Boolean) && !holds(image.frame, view.frame);
      if (!image || isUncovered()) this.#sketch(plane);
    }
    if (!image) return;
    const draw = () => context.drawImage(pictures[image.index], ...image.frame);
    if (holds(frame, image.frame) && !plane.shift.some(Boolean)) draw();
    else this.#within(frame, plane, draw);
  }

  /** The view's text, where there is no picture of it. */
  #sketch(plane) {
    const { view } = plane;
    const text = view.parent && textOf(view);
    if (!text) return;
    const [x, y, width, height] = view.frame;
    const { context } = this;
    this.#within(plane.frame, plane, () => {
      const length = context.measureText(text).width;
      const isGroup = view.role === "container";
      // Text that is lost at the start as well is centred.
      const isCentred = view.findings.some(({ lost }) => lost.some((area) => area[0] < x));
      const left = isCentred ? (width - length) / 2 : 2;
      const room = view.findings.length ? length : width - 3; // Our font is not the program's.
      if (isGroup) context.fillRect(x, y, length + 4, 16);
      context.fillStyle = this.palette.ink;
      context.fillText(text, x + left, y + (isGroup ? 8 : height / 2), room);
    });
  }

  outline(frame, colour, width) {
    this.context.strokeStyle = this.colour(colour);
    this.context.lineWidth = width * this.pixel;
    this.context.strokeRect(...frame);
  }

  /** Hairlines take a fast path that wider strokes do not. */
  hairlines(planes) {
    this.context.strokeStyle = this.colour("faint");
    this.context.lineWidth = 0.9 * this.pixel;
    for (const { frame } of planes) this.context.strokeRect(...frame);
  }

  /** Amber for a rule that is blamed, red for a view at fault and what is lost of it. */
  faults(plane) {
    const { view } = plane;
    if (!view.findings.length && !view.blamed.size) return;
    this.#within(plane.clip, plane, () => {
      for (const rule of view.blamed) {
        if (rule.side) this.#wash(marginArea(view.frame, rule), "highlight", 0.75);
      }
      for (const area of view.findings.flatMap((finding) => finding.lost)) {
        if (Math.min(area[2], area[3]) > 1) this.#wash(area, "error", 0.45);
        else this.outline(area, "error", 5 * devicePixelRatio);
      }
    });
    this.outline(plane.frame, view.findings.length ? "error" : "highlight", 1.5 * devicePixelRatio);
  }

  selection({ view, frame }) {
    if (!view.findings.length) this.#wash(frame, "accent", 0.14);
    this.outline(frame, selectionColour(view), 2.5 * devicePixelRatio);
  }

  /** On top of everything, so that the selection can be found behind other layers. */
  trace(plane) {
    const { view, frame } = plane;
    if (view.findings.length) this.faults(plane);
    this.context.setLineDash([4 * this.pixel * devicePixelRatio]);
    this.outline(frame, selectionColour(view), devicePixelRatio);
  }

  #wash(area, colour, alpha) {
    this.context.fillStyle = this.colour(colour);
    this.context.globalAlpha = alpha;
    this.context.fillRect(...area);
    this.context.globalAlpha = 1;
  }

  /** Calls `draw`, which works as if nothing had been scrolled. */
  #within(clip, { shift }, draw) {
    const { context } = this;
    context.save();
    if (clip !== EVERYWHERE) {
      context.beginPath();
      context.rect(...clip);
      context.clip();
    }
    context.translate(...shift);
    draw();
    context.restore();
  }
}

function selectionColour(view) {
  return view.findings.length ? "error" : "accent";
}

/** The strip that a margin keeps empty, inside or around its view. */
function marginArea([x, y, width, height], { kind, side, value }) {
  const outside = kind === "padding" ? value : 0;
  return {
    top: [x, y - outside, width, value],
    bottom: [x, y + height - value + outside, width, value],
    left: [x - outside, y, value, height],
    right: [x + width - value + outside, y, value, height],
  }[side];
}
