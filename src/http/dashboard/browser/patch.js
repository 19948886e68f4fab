// Changes only the nodes that differ, so that focus, selection, scrolling, typed text and folds all stay as they are.

/** The person or our scripts set these, so the server knows nothing of them. */
const OWN_ATTRIBUTES = new Set(["open", "aria-disabled", "aria-busy"]);

/** An open form goes on naming the commit that the person saw. It is marked once the task has moved on. */
const isFrozen = (node) => node.matches?.("details.action[open]");
const aboutOf = (node) => node.querySelector("form").dataset.about;

function patch(node, fresh) {
  if (node.nodeType !== Node.ELEMENT_NODE) {
    if (node.data !== fresh.data) node.data = fresh.data;
    return;
  }
  if (isFrozen(node)) {
    node.toggleAttribute("data-stale", aboutOf(node) !== aboutOf(fresh));
    return;
  }
  for (const name of new Set([...node.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (OWN_ATTRIBUTES.has(name) || value === node.getAttribute(name)) continue;
    if (value === null) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }
  if (!node.dataset.src) patchChildren(node, fresh);
}

/** Pairs children by id, or else by kind and order. A fragment with another source is another node. */
export function patchChildren(parent, fresh) {
  const keyOf = (node) => `${node.nodeName} ${node.getAttribute?.("id")} ${node.dataset?.src}`;
  const unused = Map.groupBy(parent.childNodes, keyOf);
  const wanted = Array.from(fresh.childNodes, (child) => {
    const node = unused.get(keyOf(child))?.shift();
    if (node) patch(node, child);
    return node ?? child;
  });
  for (const node of [...unused.values()].flat()) {
    if (isFrozen(node)) node.toggleAttribute("data-stale", true);
    else node.remove();
  }

  // A node that is moved loses its focus and scroll position, so the one in use stays and the others go round it.
  const inUse = (node) => node.contains(document.activeElement) || node.querySelector?.("details[open]");
  let previous = null;
  for (const node of wanted) {
    const next = previous ? previous.nextSibling : parent.firstChild;
    const ahead = next && next.compareDocumentPosition(node) === Node.DOCUMENT_POSITION_FOLLOWING;
    if (node !== next && !(ahead && inUse(node))) parent.insertBefore(node, next);
    previous = node;
  }
}
