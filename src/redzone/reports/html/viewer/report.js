// Search, filter, keys and the address: what decides which finding is shown.

const search = document.getElementById("search");
const growthButton = document.getElementById("show-growth");
const list = new FindingList(select);
const chosenKinds = new Set();
const kindButtons = new Map();

const lowered = (...texts) => texts.filter(Boolean).join("\n").toLowerCase();

/** A test for one word. Findings share their frames, so each frame is searched only once. */
function mentions(word) {
  const inFrame = data.frames.map((frame) => {
    frame.text ??= lowered(frame.name, frame.fullName, frame.place, frame.module);
    return frame.text.includes(word);
  });
  const inStack = data.stacks.map((stack) => stack.some((number) => inFrame[number]));
  return (finding) => {
    finding.text ??= lowered(finding.kind, finding.message, finding.process);
    return finding.text.includes(word) || finding.tabs.some((tab) => inStack[tab.stack]);
  };
}

function filter() {
  const tests = search.value.toLowerCase().split(/\s+/).filter(Boolean).map(mentions);
  const found = data.findings.filter((finding) => tests.every((test) => test(finding)));
  const counts = new Map();
  for (const { kind } of found) counts.set(kind, (counts.get(kind) ?? 0) + 1);
  for (const [kind, button] of kindButtons) {
    button.ariaPressed = chosenKinds.has(kind);
    button.lastChild.textContent = (counts.get(kind) ?? 0).toLocaleString("en");
  }
  list.set(found.filter(({ kind }) => !chosenKinds.size || chosenKinds.has(kind)));
  const [shown, all] = [list.findings, data.findings].map(({ length }) =>
    length.toLocaleString("en"),
  );
  document.getElementById("matches").textContent =
    shown === all ? "Findings" : `${shown} of ${all} findings`;
}

function refilter() {
  filter();
  if (list.findings.includes(list.selected)) list.mark(list.selected);
  else select(list.findings[0]);
}

function mark(finding, isGrowth) {
  list.mark(finding);
  growthButton.ariaPressed = isGrowth;
  const anchor = isGrowth ? "growth" : finding?.number;
  // Browsers limit how often the address may change, and a held key is faster than that.
  clearTimeout(mark.timer);
  if (anchor) mark.timer = setTimeout(() => history.replaceState(null, "", `#${anchor}`), 200);
}

function select(finding) {
  mark(finding, false);
  if (finding) showFinding(finding);
  else showDetail(part("empty", element("h3", {}, "No finding matches")));
}

function selectGrowth() {
  mark(undefined, true);
  showGrowth(data.growth);
}

function followAddress() {
  const finding = data.findings[location.hash.slice(1) - 1] ?? data.findings[0];
  if (data.growth && (location.hash === "#growth" || !finding)) selectGrowth();
  else if (finding) select(finding);
}

function addKind(kind) {
  const onclick = () => {
    if (!chosenKinds.delete(kind)) chosenKinds.add(kind);
    refilter();
  };
  kindButtons.set(kind, element("button", { onclick }, kind, span("muted")));
}

const KEYS = {
  "/": () => search.select(),
  j: () => list.step(1),
  k: () => list.step(-1),
  s: () => shownStacks?.turn(1),
  n: () => shownStacks?.step(1),
  p: () => shownStacks?.step(-1),
};

document.onkeydown = (event) => {
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  if (event.target === search) {
    if (event.key !== "Enter" && event.key !== "ArrowDown") return;
    list.node.focus();
  } else if (event.key in KEYS) KEYS[event.key]();
  else return;
  event.preventDefault();
};

data.findings.forEach((finding, at) => (finding.number = at + 1));
new Set(data.findings.map(({ kind }) => kind)).forEach(addKind);
fill("kinds", kindButtons.size > 1 ? kindButtons.values() : []);
document.getElementById("finder").hidden = list.node.hidden = !data.findings.length;
growthButton.hidden = !data.growth;
growthButton.lastChild.textContent = data.growth?.total;
growthButton.onclick = selectGrowth;
search.oninput = refilter;
onhashchange = followAddress;
filter();
followAddress();
