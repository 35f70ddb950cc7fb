// A card for each rule that is blamed, and the list of what was not checked.

const MOST_LISTED = 5;
const MOST_RUNNERS_UP = 2;

function link(text, action) {
  const onclick = (event) => {
    event.stopPropagation();
    action(event);
  };
  return element("button", { className: "link", onclick }, text);
}

/** The first few items, and a link that adds the rest. */
function firstFew(className, items, most, render) {
  const list = part(className, ...items.slice(0, most).map(render));
  const showRest = (event) => event.target.replaceWith(...items.slice(most).map(render));
  if (items.length > most) list.append(link(`and ${items.length - most} more`, showRest));
  return list;
}

function placeOf(source, lead = "") {
  const text = `${lead}${source.file.split("/").pop()}:${source.line} in ${source.function}`;
  return element("span", { className: "place", title: source.file }, text);
}

function messageOf({ message, cause }) {
  const parts = message.split(`\`${cause.view}\``);
  const withName = (text, at) => (at ? [element("b", {}, cause.view), text] : [text]);
  return element("p", {}, ...parts.flatMap(withName));
}

class Findings {
  #cards = new Map(); // From the id of a view at fault.

  /** `reveal` takes the id of a view. */
  constructor(reveal) {
    this.reveal = reveal;
  }

  show({ findings, unchecked, views }) {
    const keyOf = ({ cause }) => `${cause.view_id} ${cause.constraint_index}`;
    this.#cards.clear();
    const cards = [...Map.groupBy(findings, keyOf).values()].map((group) => this.#card(group));
    const pages = views.filter((view) => view.in_background && view.laid_out).length;
    const subject = unchecked.length ? "Every view that was checked" : "Every view";
    const included = pages ? ", on background pages too" : "";
    const allClear = element("p", { id: "clear" }, `${subject} has the room it needs${included}.`);
    fill("findings", cards.length ? cards : [allClear]);
    const reasons = [...Map.groupBy(unchecked, (each) => each.text)];
    fill("unchecked", reasons.flatMap(([reason, group]) => [
      element("h3", {}, reason),
      this.#links(group),
    ]));
    byId("unchecked-heading").hidden = !unchecked.length;
  }

  mark(view) {
    const card = this.#cards.get(view.id);
    for (const each of byId("findings").children) each.classList.toggle("current", each === card);
  }

  #links(items) {
    const render = ({ view, view_id }) => link(view, () => this.reveal(view_id));
    return firstFew("names", items, MOST_LISTED, render);
  }

  #card(group) {
    const [first, ...others] = group;
    const { kind, view, view_id, source, cause, contributors, pages } = first;
    const card = part(
      "finding",
      part(
        "heading",
        span("badge error", kind.replace(/-(?=views?$)/, " ")),
        span("where muted", [first.window, ...pages].join(" › ")),
      ),
      messageOf(first),
      part("fact", link(`View: ${view}`, () => this.reveal(view_id)), source && placeOf(source)),
      this.#rule("Cause", cause),
      cause.code && element("code", { className: "line" }, cause.code),
      firstFew("runners-up", contributors, MOST_RUNNERS_UP, (each) => this.#rule("Also", each)),
      others.length && part("fact", span("muted", "The same rule affects"), this.#links(others)),
    );
    card.onclick = () => getSelection().isCollapsed && this.reveal(view_id);
    for (const finding of group) this.#cards.set(finding.view_id, card);
    return card;
  }

  #rule(label, { view, view_id, constraint, set_at, source }) {
    return part(
      `fact ${label.toLowerCase()}`,
      link(`${label}: ${view}`, () => this.reveal(view_id)),
      span("", constraint),
      set_at ? placeOf(set_at) : source && placeOf(source, "created at "),
    );
  }
}
