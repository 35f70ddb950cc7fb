// The hierarchy as rows that fold, and the search that narrows it.

const ROW_CONTEXT = 46; // Pixels of other rows to show around one that is scrolled to.
const SEARCHED = ["text", "currentText", "title", "windowTitle", "placeholderText", "toolTip"];

/** Every word is somewhere in the view's name, class or text. */
function matches(view, words) {
  // The "#2" that tells namesakes apart is ours, so it counts only for one who types the "#".
  const hasSign = words.some((word) => word.includes("#"));
  const name = hasSign ? view.name : view.name.replace(/#\d+$/, "");
  const texts = [name, view.class, view.tab, ...SEARCHED.map((name) => view.properties[name])];
  // Qt's "&" marks a shortcut, and is not seen.
  const text = texts.join("\n").toLowerCase().replaceAll("&", "");
  return words.every((word) => text.includes(word.replaceAll("&", "")));
}

/** What is out of sight starts folded, and so do the insides of the toolkit's controls. */
function startsFolded(view) {
  const isControl = view.placement === "part" || !["container", "layout"].includes(view.role);
  return view.in_background || !view.laid_out || (isControl && !holdsOwnViews(view));
}

function holdsOwnViews(view) {
  return view.children.some((child) => child.source || holdsOwnViews(child));
}

class Tree {
  found = []; // The views that the search finds.
  #roots = [];
  #rows = new Map();
  #selected = null;
  #leading = null; // In a search, the views that it finds and their ancestors.
  #folds = new Map(); // What the reader has folded or unfolded.
  #searchFolds = new Map();

  constructor(list, { select, focusOn }) {
    this.list = list;
    this.select = select;
    const viewOf = (event) => event.target.closest(".row")?.view;
    list.onclick = (event) => {
      const view = viewOf(event);
      if (view && event.target.matches(".twisty")) this.#fold(view, !this.#isFolded(view));
      else if (view) select(view);
    };
    list.ondblclick = (event) => {
      if (viewOf(event) && !event.target.matches(".twisty")) focusOn(viewOf(event));
    };
    onArrows(list, "ArrowUp", "ArrowDown", (distance) => this.step(distance));
    list.addEventListener("keydown", (event) => {
      const action = {
        ArrowLeft: (view) => this.#goOut(view),
        ArrowRight: (view) => this.#goIn(view),
        "*": (view) => this.#unfoldAll(view),
        Enter: focusOn,
      }[event.key];
      if (!action || event.altKey || !this.#rows.has(this.#selected)) return;
      event.preventDefault();
      action(this.#selected);
    });
  }

  /** A search covers all of `everything`, whatever the roots. */
  show(roots, everything, search) {
    const words = search.toLowerCase().split(/\s+/).filter(Boolean);
    this.found = words.length ? everything.filter((view) => matches(view, words)) : [];
    this.#leading = words.length ? new Set(this.found.flatMap(ancestry)) : null;
    this.#roots = words.length ? everything.filter((view) => !view.parent) : roots;
    this.#searchFolds.clear();
    this.#render();
  }

  /** Gives each fold to the same view of another snapshot. */
  carryFolds(snapshot) {
    const folds = [...this.#folds].map(([view, isFolded]) => [counterpart(view, snapshot), isFolded]);
    this.#folds = new Map(folds.filter(([view]) => view));
  }

  mark(view) {
    this.#rows.get(this.#selected)?.setAttribute("aria-selected", "false");
    this.#selected = view;
    const shut = ancestry(view).slice(1).filter((each) => this.#isFolded(each));
    for (const each of shut) this.#foldsInUse.set(each, false);
    if (shut.length) this.#render();
    const row = this.#markRow();
    if (row && !this.#isInView(row)) {
      keepInView(this.list, row.offsetTop - ROW_CONTEXT, row.offsetHeight + 2 * ROW_CONTEXT);
    }
  }

  step(distance) {
    const views = [...this.#rows.keys()];
    const next = views[clamp(views.indexOf(this.#selected) + distance, views.length - 1)];
    if (next) this.select(next, "keys");
  }

  get #foldsInUse() {
    return this.#leading ? this.#searchFolds : this.#folds;
  }

  #isFolded(view) {
    const byDefault = !this.#leading && !this.#roots.includes(view) && startsFolded(view);
    return this.#foldsInUse.get(view) ?? byDefault;
  }

  #listed(views) {
    return this.#leading ? views.filter((view) => this.#leading.has(view)) : views;
  }

  #fold(view, isFolded) {
    this.#foldsInUse.set(view, isFolded);
    this.#render();
    if (isFolded && ancestry(this.#selected).includes(view)) this.select(view, "keys");
  }

  #goOut(view) {
    if (this.#listed(view.children).length && !this.#isFolded(view)) this.#fold(view, true);
    else if (this.#rows.has(view.parent)) this.select(view.parent, "keys");
  }

  #goIn(view) {
    const [first] = this.#listed(view.children);
    if (first && this.#isFolded(view)) this.#fold(view, false);
    else if (first) this.select(first, "keys");
  }

  #unfoldAll(root) {
    const unfold = (view) => {
      this.#foldsInUse.set(view, false);
      view.children.forEach(unfold);
    };
    unfold(root);
    this.#render();
  }

  #isInView({ offsetTop, offsetHeight }) {
    const { scrollTop, clientHeight } = this.list;
    return scrollTop <= offsetTop && offsetTop + offsetHeight <= scrollTop + clientHeight;
  }

  #markRow() {
    const row = this.#rows.get(this.#selected);
    row?.setAttribute("aria-selected", "true");
    this.list.setAttribute("aria-activedescendant", row?.id ?? "");
    return row;
  }

  #render() {
    const found = new Set(this.found);
    this.#rows = new Map();
    const add = (view, depth) => {
      const children = this.#listed(view.children);
      const row = rowOf(view, depth);
      if (children.length) row.setAttribute("aria-expanded", !this.#isFolded(view));
      row.classList.toggle("found", found.has(view));
      this.#rows.set(view, row);
      if (!this.#isFolded(view)) for (const child of children) add(child, depth + 1);
    };
    for (const root of this.#listed(this.#roots)) add(root, 0);
    fill(this.list.id, this.#rows.values());
    this.#markRow();
  }
}

function rowOf(view, depth) {
  const text = view.tab || textOf(view);
  const notes = [
    text && element("q", {}, text),
    !view.name.startsWith(view.class) && span("muted", view.class),
  ];
  const label = span("label", span("name", view.name), ...notes.flatMap((n) => n && [" ", n]));
  const row = element(
    "div",
    { id: `view-${view.id}`, className: "row", role: "treeitem", ariaLevel: depth + 1, view },
    span("twisty"),
    span("swatch"),
    label,
  );
  row.style.setProperty("--depth", depth);
  row.classList.toggle("layout", view.role === "layout");
  row.classList.toggle("unseen", !view.visible || view.in_background);
  row.classList.toggle("faulty", view.findings.length > 0);
  row.classList.toggle("holds-fault", view.holdsFault);
  row.classList.toggle("blamed", view.blamed.size > 0 && !view.findings.length);
  return row;
}
