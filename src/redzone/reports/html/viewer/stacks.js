// Stacks as tabs, each a list of frames beside the selected frame's source.

const framesOf = (tab) => data.stacks[tab.stack].map((number) => data.frames[number]);
const firstToRead = (frames) =>
  Math.max(
    frames.findIndex((frame) => frame.isUsers),
    0,
  );

function sourceLine(number, pieces, isCurrent) {
  const code = element("code", {});
  for (let at = 0; at < pieces.length; at += 2) code.append(span(pieces[at], pieces[at + 1]));
  return part(isCurrent ? "line current" : "line", span("line-number", String(number)), code);
}

function sourceOf(frame) {
  const listing = data.sources[frame.source] ?? {};
  const heading = part(
    "source-heading",
    tail(frame.place),
    frame.line && frame.module && span("muted", frame.module),
  );
  const fullName = frame.fullName && part("full-name", frame.fullName);
  if (!listing[frame.line]) {
    const why = frame.line
      ? "This source was not at hand when the page was written."
      : "No source line is known: this code has no debug information.";
    return [heading, part("no-source muted", why), fullName].filter(Boolean);
  }
  const lines = part("lines");
  for (let number = frame.line - data.context; number <= frame.line + data.context; number++) {
    if (listing[number]) lines.append(sourceLine(number, listing[number], number === frame.line));
  }
  const doubt = frame.doubt && part("doubt", `${frame.doubt}, so this may be the wrong line.`);
  return [heading, doubt, part("listing", lines), fullName].filter(Boolean);
}

class Stacks {
  /** Buttons that `opener` made are marked while their stack is shown. */
  constructor(tabs) {
    this.tabs = tabs;
    this.openers = [];
    this.bar = element("div", { className: "tabs", role: "tablist", ariaLabel: "Stacks" });
    this.title = part("stack-title muted");
    this.list = element("div", { className: "frames", role: "listbox", tabIndex: 0 });
    this.list.ariaLabel = "Frames, innermost first";
    this.source = part("source");
    this.panel = part("walk", part("stack", this.title, this.list), this.source);
    this.panel.role = "tabpanel";
    this.node = element("section", { className: "card stacks" }, this.bar, this.panel);
    onArrows(this.bar, "ArrowLeft", "ArrowRight", (distance) => this.turn(Math.sign(distance)));
    onArrows(this.list, "ArrowUp", "ArrowDown", (distance) => this.step(distance));
  }

  opener(name, properties, ...children) {
    const tab = this.tabs.find((each) => each.name === name);
    if (!tab) return element("div", properties, ...children);
    const onclick = () => {
      this.show(tab);
      this.node.scrollIntoView({ block: "nearest" });
    };
    const button = element("button", { ...properties, onclick }, ...children);
    this.openers.push([button, tab]);
    return button;
  }

  show(tab) {
    this.node.hidden = !tab;
    if (!tab) return;
    const hadFocus = this.bar.contains(document.activeElement);
    this.tab = tab;
    const button = (each) =>
      element(
        "button",
        {
          role: "tab",
          ariaSelected: each === tab,
          tabIndex: each === tab ? 0 : -1,
          onclick: () => this.show(each),
        },
        each.label,
      );
    this.bar.replaceChildren(
      ...this.tabs.filter((each) => each.isMain || each === tab).map(button),
    );
    const chosen = this.bar.querySelector("[aria-selected=true]");
    keepInView(this.bar, chosen.offsetTop, chosen.offsetHeight);
    if (hadFocus) chosen.focus();
    for (const [opener, each] of this.openers) opener.ariaPressed = each === tab;
    this.title.textContent = this.panel.ariaLabel = tab.title;
    this.frames = framesOf(tab);
    this.rows = this.frames.map((frame, at) => this.row(frame, at));
    this.list.replaceChildren(...this.rows);
    this.fold(data.folds[tab.stack]);
    if (this.frames.length) this.select(firstToRead(this.frames));
    else this.source.replaceChildren(part("no-source muted", "No stack was recorded."));
  }

  row(frame, at) {
    const row = part(
      frame.isUsers ? "frame" : "frame library",
      span("depth", String(at)),
      span(
        "call",
        element("code", { title: frame.fullName ?? frame.name }, frame.name),
        frame.isPython && span("tag", "Python"),
        frame.isInlined && span("tag", "inlined"),
      ),
      tail(frame.place),
    );
    return Object.assign(row, {
      role: "option",
      id: `frame-${at}`,
      onclick: () => this.select(at),
    });
  }

  /** Recursion, or a run of library frames, is one row until it is clicked or walked into. */
  fold(folds) {
    this.unfold = new Map();
    for (const [start, stop, label] of folds) {
      const rows = this.rows.slice(start, stop);
      const fold = part("fold", label);
      fold.onclick = () => fold.replaceWith(...rows);
      rows[0].before(fold);
      for (const row of rows) {
        row.remove();
        this.unfold.set(row, fold.onclick);
      }
    }
  }

  select(at) {
    const row = this.rows[at];
    if (!this.list.contains(row)) this.unfold.get(row)();
    this.at = at;
    for (const each of this.rows) each.ariaSelected = each === row;
    this.list.setAttribute("aria-activedescendant", row.id);
    keepInView(this.list, row.offsetTop, row.offsetHeight);
    const isGuilty = Boolean(this.tab.isGuilty) && at === firstToRead(this.frames);
    this.source.classList.toggle("guilty", isGuilty);
    this.source.classList.toggle("doubtful", Boolean(this.frames[at].doubt));
    this.source.replaceChildren(...sourceOf(this.frames[at]));
  }

  step(distance) {
    if (this.frames?.length) this.select(clamp(this.at + distance, this.frames.length - 1));
  }

  turn(distance) {
    const main = this.tabs.filter((tab) => tab.isMain);
    this.show(main.at((main.indexOf(this.tab) + distance) % main.length));
  }
}
