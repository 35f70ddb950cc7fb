// The list of findings. Only the rows in view exist, so thousands cost no more than ten.

const ROW_HEIGHT = 46;

class FindingList {
  constructor(onSelect) {
    this.onSelect = onSelect;
    this.node = document.getElementById("list");
    this.node.style.setProperty("--row-height", `${ROW_HEIGHT}px`);
    this.findings = [];
    this.node.onscroll = () => this.draw();
    new ResizeObserver(() => this.draw()).observe(this.node);
    onArrows(this.node, "ArrowUp", "ArrowDown", (distance) => this.step(distance));
  }

  set(findings) {
    this.findings = findings;
    document.getElementById("rows").style.height = `${findings.length * ROW_HEIGHT}px`;
    this.node.scrollTop = 0;
    this.draw();
  }

  mark(finding) {
    this.selected = finding;
    const at = this.findings.indexOf(finding);
    if (at >= 0) keepInView(this.node, at * ROW_HEIGHT, ROW_HEIGHT);
    this.node.setAttribute("aria-activedescendant", finding ? `finding-${finding.number}` : "");
    this.draw();
  }

  step(distance) {
    const at = clamp(this.findings.indexOf(this.selected) + distance, this.findings.length - 1);
    if (this.findings.length) this.onSelect(this.findings[at], "stepping");
  }

  draw() {
    const { scrollTop, clientHeight } = this.node;
    const first = Math.max(Math.floor(scrollTop / ROW_HEIGHT) - 8, 0);
    const shown = this.findings.slice(first, (scrollTop + clientHeight) / ROW_HEIGHT + 9);
    fill(
      "rows",
      shown.map((finding, at) => this.row(finding, first + at)),
    );
  }

  row(finding, at) {
    const { kind, tone, count, message, number, tabs } = finding;
    // Where damage was noticed late, the block's origin says more.
    const frames = tabs.length ? framesOf((finding.late && tabs[1]) || tabs[0]) : [];
    const frame = frames[firstToRead(frames)];
    const row = part(
      `finding ${tone}`,
      part(
        "about",
        span("kind", kind),
        count > 1 && span("muted", `×${count.toLocaleString("en")}`),
        frame && tail(frame.briefPlace),
      ),
      part("message", message),
    );
    row.style.top = `${at * ROW_HEIGHT}px`;
    return Object.assign(row, {
      id: `finding-${number}`,
      role: "option",
      title: frame ? `${message}\n${frame.name} ${frame.place}` : message,
      ariaSelected: finding === this.selected,
      ariaPosInSet: at + 1,
      ariaSetSize: this.findings.length,
      onclick: () => this.onSelect(finding),
    });
  }
}
