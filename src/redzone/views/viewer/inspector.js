// The selected view's facts, and the constraints on it.

function showObject(view) {
  const [x, y, width, height] = view.frame;
  const unseen = view.laid_out ? "no, on a background page" : "no";
  const facts = {
    class: view.class,
    created: view.source ? placeOf(view.source) : "by the toolkit",
    frame: `${width} × ${height} at ${x}, ${y}`,
    visible: view.visible ? "yes" : unseen,
    ...view.properties,
  };
  const entries = Object.entries(facts).flatMap(([name, value]) => [
    element("dt", {}, name),
    element("dd", {}, value),
  ]);
  const messages = view.findings.map(messageOf);
  fill("object", [element("h3", {}, view.name), ...messages, element("dl", {}, ...entries)]);
}

function showSize(view) {
  const constraint = (rule) => {
    const isShort = view.findings.some(({ axis, has }) => axis === rule.axis && has < rule.value);
    const state =
      (view.blamed.has(rule) && "blamed") ||
      (isShort && rule.kind === "content" && "unmet") ||
      (rule.binding ? "binding" : "inactive");
    return element(
      "div",
      { className: `constraint ${state}`, title: state },
      state === "unmet" ? `${rule.text}, not met` : rule.text,
      rule.spelling && element("code", {}, rule.spelling),
      rule.set_at && placeOf(rule.set_at),
    );
  };
  const rank = (rule) => 2 * view.blamed.has(rule) + rule.binding;
  const groups = { Horizontal: "horizontal", Vertical: "vertical", Placement: null };
  const sections = Object.entries(groups).flatMap(([title, axis]) => {
    const rules = view.constraints.filter((rule) => rule.axis === axis);
    rules.sort((a, b) => rank(b) - rank(a));
    return rules.length ? [part("", element("h2", {}, title), ...rules.map(constraint))] : [];
  });
  fill("size", sections);
}
