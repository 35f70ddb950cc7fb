// What is shown: follows the list, the filter, the keys and the address.

const growthButton = document.getElementById("show-growth");
const address = new Address(followAddress);
const list = new FindingList(choose);
const filter = new Filter(refilter);
let selection = {}; // as the address spells it

const record = (gesture) => address.write({ ...filter.state, ...selection }, gesture);

function mark(spelled, finding) {
  selection = spelled;
  list.mark(finding);
  growthButton.ariaPressed = "growth" in selection;
}

function showNothing(title, explanation) {
  shownStacks = undefined;
  mark({});
  const why = explanation && element("p", { className: "muted" }, explanation);
  showDetail(part("empty", element("h3", {}, title), why));
}

function select(finding) {
  if (!finding) return showNothing("No finding matches");
  mark({ finding: finding.link }, finding);
  showFinding(finding);
}

function selectGrowth(site = data.growth.sites[0]) {
  mark({ growth: site?.link ?? "all" });
  showGrowth(data.growth, site, (chosen, gesture) => {
    mark({ growth: chosen.link });
    record(gesture);
  });
}

function choose(finding, gesture) {
  select(finding);
  record(gesture);
}

function refilter(gesture) {
  list.set(filter.apply());
  if (list.findings.includes(list.selected)) list.mark(list.selected);
  else select(list.findings[0]);
  record(gesture);
}

function warn(text) {
  document.getElementById("detail").prepend(element("div", { className: "caution" }, text));
}

function followFindingLink(linked) {
  if (!linked.length) {
    const why = "Its bug may have been fixed or edited, or did not occur in these runs.";
    return showNothing("This link matches no finding in this report", why);
  }
  select(linked[0]);
  if (linked.length > 1) warn(`This link fits ${linked.length} findings. This is the first.`);
  // A position means another bug in another report, so it is not left there to be copied.
  else address.amend({ ...filter.state, ...selection });
}

function followGrowthLink(link) {
  if (!data.growth) return showNothing("This link is to growth, and this report has none");
  const site = data.growth.sites.find((each) => each.link === link);
  selectGrowth(site);
  if (!site && link && link !== "all") warn("This link matches no site in this report.");
}

function followAddress() {
  const values = address.read();
  filter.restore(values);
  list.set(filter.apply());
  const linked = findingsAt(values);
  if (linked) followFindingLink(linked);
  else if (values.has("growth")) followGrowthLink(values.get("growth"));
  else if (data.findings.length) select(list.findings[0]);
  else if (data.growth) selectGrowth();
  else showDetail(emptyReport);
}

const KEYS = {
  "/": () => filter.search.select(),
  j: () => list.step(1),
  k: () => list.step(-1),
  s: () => shownStacks?.turn(1),
  n: () => shownStacks?.step(1),
  p: () => shownStacks?.step(-1),
};

document.onkeydown = (event) => {
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  if (event.target === filter.search) {
    if (event.key !== "Enter" && event.key !== "ArrowDown") return;
    list.node.focus();
  } else if (event.key in KEYS) KEYS[event.key]();
  else return;
  event.preventDefault();
};

const emptyReport = document.querySelector(".empty");
data.findings.forEach((finding, at) => (finding.number = at + 1));
document.getElementById("finder").hidden = list.node.hidden = !data.findings.length;
growthButton.hidden = !data.growth;
growthButton.lastChild.textContent = data.growth?.total;
growthButton.onclick = () => {
  selectGrowth();
  record();
};
followAddress();
