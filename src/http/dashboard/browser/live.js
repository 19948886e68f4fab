// Keeps the page current, by asking for it again. Its slow or large parts are fragments, which are fetched apart.
import { guardingClicks } from "./clicks.js";
import { keepingDrafts } from "./drafts.js";
import { patchChildren } from "./patch.js";

const REFRESH_MS = 2000;
const MAX_REST_MS = 20_000;
const TIMEOUT_MS = { page: 10_000, fragment: 150_000 };
const CLOCK = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
const TIME_FORMATS = {
  second: { ...CLOCK, second: "2-digit" },
  minute: CLOCK,
  day: { month: "short", day: "numeric" },
};

function localizeTimes(root) {
  for (const time of root.querySelectorAll("time")) {
    const date = new Date(time.dateTime);
    time.title = date.toLocaleString();
    if (time.dataset.format) time.textContent = date.toLocaleString([], TIME_FORMATS[time.dataset.format]);
  }
}

const update = (node, fresh) => guardingClicks(() => keepingDrafts(() => patchChildren(node, fresh)));

async function load(url, timeoutMs) {
  const response = await fetch(url, {
    headers: { accept: "text/html" },
    signal: AbortSignal.timeout(timeoutMs),
  });
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  localizeTimes(fresh);
  return { fresh, status: response.status };
}

/** When each fragment is next due. One without `data-every` is loaded once. */
const dueAt = new WeakMap();
const RETRY_SECONDS = 10;
/** A browser opens six connections to a server. The rest are for the page and its forms. */
let freeConnections = 4;

async function refreshFragment(element) {
  const { src, every = Infinity } = element.dataset;
  if (element.closest("details:not([open])") || Date.now() < (dueAt.get(element) ?? 0)) return;
  if (freeConnections === 0) return;
  freeConnections--;
  dueAt.set(element, Infinity);
  const { fresh, status } = await load(src, TIMEOUT_MS.fragment).catch(() => ({}));
  freeConnections++;
  dueAt.set(element, Date.now() + 1000 * (status === 200 ? every : RETRY_SECONDS));
  const problem = fresh?.querySelector("#problem p");
  if (status === 200) update(element, fresh.body);
  else if (problem) guardingClicks(() => element.replaceChildren(problem));
  refreshFragments();
}

function refreshFragments() {
  for (const element of document.querySelectorAll("[data-src]")) void refreshFragment(element);
}

let latest = 0;
let updatedAt = new Date();

export async function refresh() {
  const turn = ++latest;
  const { fresh, status } = await load(location.pathname + location.search, TIMEOUT_MS.page).catch(
    () => ({}),
  );
  if (turn !== latest) return;
  const page = status < 500 && fresh.getElementById("page");
  const offline = document.getElementById("offline");
  if (!page) {
    offline.textContent = `Not updated since ${updatedAt.toLocaleString()}. Trying again…`;
    return;
  }
  update(document.getElementById("page"), page);
  document.title = fresh.title;
  [updatedAt, offline.textContent] = [new Date(), ""];
  refreshFragments();
}

async function keepRefreshing() {
  const startedMs = performance.now();
  if (!document.hidden) await refresh();
  // A costly page, such as a search of a long history, must not keep the database busy.
  const restMs = Math.min(5 * (performance.now() - startedMs), MAX_REST_MS);
  setTimeout(() => void keepRefreshing(), Math.max(restMs, REFRESH_MS));
}

localizeTimes(document);
refreshFragments();
setTimeout(() => void keepRefreshing(), REFRESH_MS);
document.addEventListener(
  "toggle",
  ({ target }) => {
    if (target.open) refreshFragments();
    else if (target.matches("[data-stale]")) void refresh();
  },
  true,
);
