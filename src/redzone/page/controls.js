// Small elements, and moving through lists.

const clamp = (number, last) => Math.max(Math.min(number, last), 0);

function part(className, ...children) {
  return element("div", { className }, ...children);
}

function span(className, ...children) {
  return element("span", { className }, ...children);
}

/** Text that loses its start when there is no room, as the end of a path says most. */
function tail(text) {
  return element("span", { className: "tail", title: text }, element("bdi", { dir: "ltr" }, text));
}

/** Makes the arrow keys, Home and End call `move` with a distance. */
function onArrows(node, back, forth, move) {
  const distances = { [back]: -1, [forth]: 1, PageUp: -10, PageDown: 10, Home: -1e9, End: 1e9 };
  node.onkeydown = (event) => {
    if (!(event.key in distances) || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    move(distances[event.key]);
  };
}

/** Scrolls only `list`, where scrollIntoView would move the whole page too. */
function keepInView(list, top, height) {
  list.scrollTop = Math.min(Math.max(list.scrollTop, top + height - list.clientHeight), top);
}
