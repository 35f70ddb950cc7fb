// Which views the scene shows, and where: it turns pages and scrolls as the user would.

/** Another page hides it. A transparent panel does not. */
function isBehind(view) {
  if (!view.in_background) return false;
  const front = view.parent.children.findLast((each) => `${each.frame}` === `${view.frame}`);
  return !view.visible || isOpaque(front);
}

/** Qt keeps a dock that is behind a tab "visible", far outside its window. */
function isParked(view) {
  return view.placement === "pane" && !overlap(view.frame, view.parent.frame);
}

class Stage {
  clips = true;
  #turned = new Map(); // From a view to its background page that is brought forward.
  #scrolled = new Map(); // From a view to how far its content is moved.

  reset() {
    this.#turned.clear();
    this.#scrolled.clear();
  }

  bringForward(target) {
    if (!target.laid_out) return;
    let frame = target.frame;
    for (const view of ancestry(target).slice(0, -1)) {
      if (isBehind(view)) this.#turned.set(view.parent, view);
      else if (this.#isTurnedAway(view)) this.#turned.delete(view.parent);
      if (view.placement === "scrolled" && this.clips) frame = this.#scroll(view, frame);
    }
  }

  /** Returns where the frame then is. */
  #scroll(content, frame) {
    const viewport = content.parent;
    const before = this.#scrolled.get(viewport) ?? [0, 0];
    const move = moveIntoView(shifted(frame, before), viewport.frame);
    const offset = AXES.map((axis) => {
      const toStart = Math.max(viewport.frame[axis] - content.frame[axis], 0);
      const toEnd = Math.min(endOf(viewport.frame, axis) - endOf(content.frame, axis), 0);
      if (!move[axis]) return before[axis];
      return Math.round(Math.min(Math.max(before[axis] + move[axis], toEnd), toStart));
    });
    this.#scrolled.set(viewport, offset);
    return shifted(frame, offset);
  }

  #isTurnedAway(view) {
    const page = this.#turned.get(view.parent);
    if (!page || view === page) return !page && isBehind(view);
    return view.role !== "layout" && overlap(view.frame, page.frame);
  }

  /**
   * A plane for each view in sight, from back to front. It has the view's `layer`, the `shift` by
   * which it is scrolled, the `clip` that it is drawn in, and the `frame` that this leaves.
   */
  planes(root, selected) {
    const planes = [];
    // Gives the view a layer above its parent, and above any earlier sibling that it covers.
    const place = (view, layer, around) => {
      const { shift, viewport, edges } = around;
      const whole = shifted(view.frame, shift);
      // What overhangs is the point of a finding.
      const clip = view.findings.length || view === selected ? viewport : edges;
      const frame = clip && intersection(whole, clip);
      const isSketch = around.isSketch || isBehind(view);
      if (frame) planes.push({ view, layer, shift, clip, frame, isSketch });
      let top = frame ? layer : 0;
      const placed = [];
      for (const child of view.children) {
        if (!child.laid_out || isParked(child) || this.#isTurnedAway(child)) continue;
        let base = layer;
        for (const other of placed) {
          if (other.top > base && overlap(other.frame, child.frame)) base = other.top;
        }
        const reached = place(child, base + 1, { ...this.#inside(child, whole, around), isSketch });
        placed.push({ frame: child.frame, top: reached });
        top = Math.max(top, reached);
      }
      return top;
    };
    const isSketch = ancestry(root).some(isBehind);
    place(root, 0, { shift: [0, 0], viewport: EVERYWHERE, edges: EVERYWHERE, isSketch });
    return planes.sort((a, b) => a.layer - b.layer);
  }

  /** How the child is moved and cut off, given the same of its parent. */
  #inside(child, parentFrame, around) {
    if (!this.clips || child.parent.role === "layout") return around;
    const cut = (clip) => clip && intersection(clip, parentFrame);
    if (child.placement !== "scrolled") return { ...around, edges: cut(around.edges) };
    const offset = this.#scrolled.get(child.parent) ?? [0, 0];
    const shift = AXES.map((axis) => around.shift[axis] + offset[axis]);
    return { shift, viewport: cut(around.viewport), edges: cut(around.edges) };
  }
}
