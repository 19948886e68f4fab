// Sends the page's forms to the JSON API.
import { showDraft } from "./drafts.js";
import { refresh } from "./live.js";

async function post(path, { token, ...fields }) {
  const notice = document.getElementById("notice");
  notice.textContent = "";
  try {
    const response = await fetch(path, {
      method: "POST",
      headers: {
        "content-type": "application/json",
        "x-requested-with": "gatefleet",
        ...(token && { authorization: `Bearer ${token.trim()}` }),
      },
      body: JSON.stringify(fields),
    });
    if (!response.ok) notice.textContent = (await response.json()).detail;
    return response.ok;
  } catch {
    notice.textContent = "The server did not answer. Check whether it worked before you try again.";
    return false;
  }
}

async function send(form, path) {
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  const fields = Object.fromEntries([...new FormData(form)].filter(([, value]) => value));
  const { about } = form.dataset;
  if (await post(path, fields)) {
    form.reset();
    form.closest("details.action")?.removeAttribute("open");
  } else if (fields.reason && !(form.isConnected && form.elements.reason.value))
    showDraft(about, fields.reason);
  form.ariaBusy = null;
  await refresh();
}

async function followLink() {
  const token = new URLSearchParams(location.hash.slice(1)).get("sign-in");
  if (!token) return;
  history.replaceState(null, "", location.pathname + location.search);
  if (await post("/sign-in", { token })) await refresh();
}

document.addEventListener("submit", (event) => {
  if (!event.target.dataset.post) return;
  event.preventDefault();
  void send(event.target, event.submitter?.dataset.post ?? event.target.dataset.post);
});
document.addEventListener("keydown", ({ key, ctrlKey, metaKey, target }) => {
  if (key === "Enter" && (ctrlKey || metaKey) && target.matches("textarea")) target.form.requestSubmit();
  if (key !== "Escape") return;
  document.getElementById("notice").textContent = "";
  const open = document.querySelector("details.action[open]");
  open?.removeAttribute("open");
  open?.querySelector("summary").focus();
});
document.getElementById("notice").addEventListener("click", ({ target }) => (target.textContent = ""));
addEventListener("hashchange", () => void followLink());
void followLink();
