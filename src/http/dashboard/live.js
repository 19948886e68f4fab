// Keeps the page current. It asks for the page again and changes only the nodes that differ,
// so focus, selection, scrolling, typed text and folds all stay as they are.
const REFRESH_MS = 2000;
const TIME_FORMATS = {
  second: { hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" },
  minute: { hour: "2-digit", minute: "2-digit", hourCycle: "h23" },
  day: { month: "short", day: "numeric" },
};

function localizeTimes(root) {
  for (const time of root.querySelectorAll("time")) {
    const date = new Date(time.dateTime);
    time.title = date.toLocaleString();
    if (time.dataset.format) time.textContent = date.toLocaleString([], TIME_FORMATS[time.dataset.format]);
  }
}

// An open form goes on naming the commit that the person saw. If the task has moved, the server says so.
const isFrozen = (node) => node.matches?.("details.action[open]");
const idOf = (node) => node.getAttribute?.("id") ?? null;

function patch(node, fresh) {
  if (node.nodeType !== Node.ELEMENT_NODE) {
    if (node.data !== fresh.data) node.data = fresh.data;
    return;
  }
  if (isFrozen(node)) return;
  for (const name of new Set([...node.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === node.getAttribute(name)) continue;
    if (value === null) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }
  if (!node.dataset.src) patchChildren(node, fresh);
}

/** Pairs children by id, or else by kind and order. */
function patchChildren(parent, fresh) {
  const keyOf = (node) => `${node.nodeName} ${idOf(node)}`;
  const unused = new Map();
  for (const node of parent.childNodes) {
    if (!unused.has(keyOf(node))) unused.set(keyOf(node), []);
    unused.get(keyOf(node)).push(node);
  }
  const wanted = Array.from(fresh.childNodes, (child) => {
    const node = unused.get(keyOf(child))?.shift();
    if (node) patch(node, child);
    return node ?? child;
  });
  for (const node of [...unused.values()].flat()) if (!isFrozen(node)) node.remove();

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

async function load(url) {
  const response = await fetch(url, {
    headers: { accept: "text/html" },
    signal: AbortSignal.timeout(10_000),
  });
  if (response.status >= 500) throw new Error(response.statusText);
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  localizeTimes(fresh);
  return fresh;
}

const loadedAt = new WeakMap();

async function refreshFragment(element) {
  const { src, every } = element.dataset;
  if (element.closest("details:not([open])") || Date.now() - (loadedAt.get(element) ?? 0) < every * 1000)
    return;
  const fresh = await load(src);
  if (fresh.getElementById("page")) return;
  patchChildren(element, fresh.body);
  loadedAt.set(element, Date.now());
}

const refreshFragments = () =>
  Promise.allSettled(Array.from(document.querySelectorAll("[data-src]"), refreshFragment));

let latest = 0;

async function refresh() {
  const turn = ++latest;
  const offline = document.getElementById("offline");
  try {
    const fresh = await load(location.pathname + location.search);
    if (turn !== latest) return;
    patchChildren(document.getElementById("page"), fresh.getElementById("page"));
    document.title = fresh.title;
    offline.textContent = "";
    await refreshFragments();
  } catch {
    offline.textContent ||= `Not updated since ${new Date().toLocaleTimeString()}. Trying again…`;
  }
}

async function keepRefreshing() {
  if (!document.hidden) await refresh();
  setTimeout(() => void keepRefreshing(), REFRESH_MS);
}

localizeTimes(document);
void refreshFragments();
setTimeout(() => void keepRefreshing(), REFRESH_MS);
document.addEventListener(
  "toggle",
  ({ target }) => target.open && target.matches(".logs") && void refreshFragments(),
  true,
);
