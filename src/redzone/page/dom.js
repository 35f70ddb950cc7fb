// Builds elements. Strings become text nodes, never markup.

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

function fill(id, children) {
  const fragment = new DocumentFragment();
  for (const child of children) fragment.append(child);
  document.getElementById(id).replaceChildren(fragment);
}
