// Makes an element like a newer copy of itself, and touches only what differs.
// Scroll, focus and selection belong to nodes, so they stay with those that are kept.

export function patch(node, model) {
  if (node.nodeType !== Node.ELEMENT_NODE) {
    if (node.nodeValue !== model.nodeValue) node.nodeValue = model.nodeValue;
  } else if (!node.hasAttribute("data-keep") && !node.isEqualNode(model)) {
    patchAttributes(node, model);
    patchChildren(node, model);
  }
}

// The user opens and closes, and scripts set styles.
const isOurs = (node, name) => name === "style" || (name === "open" && node.matches("details, dialog"));

function patchAttributes(node, model) {
  for (const name of node.getAttributeNames()) {
    if (!model.hasAttribute(name) && !isOurs(node, name)) node.removeAttribute(name);
  }
  for (const { name, value } of model.attributes) {
    if (node.getAttribute(name) !== value && !isOurs(node, name)) node.setAttribute(name, value);
  }
}

// A form's own id is hidden by a field named "id".
const idOf = (node) => node.getAttribute?.("id");

function patchChildren(parent, model) {
  const wanted = [...model.childNodes];
  const ids = new Set(wanted.map(idOf));
  const named = new Map();
  for (const child of [...parent.children]) {
    const id = idOf(child);
    if (id && ids.has(id)) named.set(id, child);
    else if (id) child.remove();
  }

  let next = parent.firstChild;
  for (const want of wanted) {
    const id = idOf(want);
    const fits = id ? named.get(id)?.nodeName === want.nodeName : next?.nodeName === want.nodeName && !idOf(next);
    if (!fits) {
      parent.insertBefore(want, next);
      continue;
    }
    const kept = id ? named.get(id) : next;
    named.delete(id);
    // What is before a kept node goes, or moves behind it if it has a name. Moving the node itself would blur it.
    while (next !== kept && kept.contains(document.activeElement)) {
      const passed = next;
      next = next.nextSibling;
      if (idOf(passed)) parent.append(passed);
      else passed.remove();
    }
    if (kept === next) next = next.nextSibling;
    else parent.insertBefore(kept, next);
    patch(kept, want);
  }
  while (next) {
    const spare = next;
    next = next.nextSibling;
    spare.remove();
  }
}
