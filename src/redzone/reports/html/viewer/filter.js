// The search box and the menu of kinds, which narrow the list.

const lowered = (...texts) => texts.filter(Boolean).join("\n").toLowerCase();

/** A test for one word. Findings share their frames, so each frame is searched only once. */
function mentions(word) {
  const inFrame = data.frames.map((frame) => {
    frame.text ??= lowered(frame.name, frame.fullName, frame.place, frame.module);
    return frame.text.includes(word);
  });
  const inStack = data.stacks.map((stack) => stack.some((number) => inFrame[number]));
  return (finding) => {
    finding.text ??= lowered(finding.kind, finding.message, finding.tests, finding.process);
    return finding.text.includes(word) || finding.tabs.some((tab) => inStack[tab.stack]);
  };
}

class Filter {
  /** `onChange` gets the name of the gesture, if the change is one of a series. */
  constructor(onChange) {
    this.search = document.getElementById("search");
    this.search.oninput = () => onChange("typing");
    this.menu = document.getElementById("kind-menu");
    this.kinds = new Set();
    const button = (kind) => {
      const onclick = () => {
        if (!kind) this.kinds.clear();
        else if (!this.kinds.delete(kind)) this.kinds.add(kind);
        onChange();
      };
      return [kind, element("button", { onclick }, kind || "All kinds", span("muted"))];
    };
    const kinds = [...new Set(data.findings.map(({ kind }) => kind))].sort();
    this.buttons = new Map(["", ...kinds].map(button));
    fill("kinds", this.buttons.values());
    for (const type of ["pointerdown", "focusin"])
      document.addEventListener(type, ({ target }) => {
        if (!this.menu.contains(target)) this.menu.open = false;
      });
    this.menu.onkeydown = ({ key }) => {
      if (key !== "Escape") return;
      this.menu.open = false;
      this.menu.firstElementChild.focus();
    };
  }

  get state() {
    return { search: this.search.value, kinds: [...this.kinds].sort().join(" ") };
  }

  restore(values) {
    this.search.value = values.get("search") ?? "";
    this.kinds = new Set(values.get("kinds")?.split(" ").filter(Boolean));
  }

  /** Returns the findings that pass, and shows how many do. */
  apply() {
    const tests = this.search.value.toLowerCase().split(/\s+/).filter(Boolean).map(mentions);
    const found = data.findings.filter((finding) => tests.every((test) => test(finding)));
    const counts = new Map([["", found.length]]);
    for (const { kind } of found) counts.set(kind, (counts.get(kind) ?? 0) + 1);
    for (const [kind, button] of this.buttons) {
      button.ariaPressed = kind ? this.kinds.has(kind) : !this.kinds.size;
      button.lastChild.textContent = (counts.get(kind) ?? 0).toLocaleString("en");
    }
    this.menu.hidden = this.buttons.size <= 2 && !this.kinds.size;
    this.menu.classList.toggle("filtering", this.kinds.size > 0);
    this.menu.firstElementChild.textContent =
      [...this.kinds].sort().join(", ") || `All ${this.buttons.size - 1} kinds`;
    const passed = found.filter(({ kind }) => !this.kinds.size || this.kinds.has(kind));
    const [shown, all] = [passed, data.findings].map(({ length }) => length.toLocaleString("en"));
    document.getElementById("matches").textContent =
      shown === all ? "Findings" : `${shown} of ${all} findings`;
    return passed;
  }
}
