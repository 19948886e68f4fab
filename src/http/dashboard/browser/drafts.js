// A reason belongs to what it was typed for. Once that is gone from the page, the text moves to a notice,
// so that it is neither sent with something else nor lost.

const typedFields = () => [...document.querySelectorAll("[name=reason]")].filter(({ value }) => value.trim());

export function keepingDrafts(change) {
  const drafts = typedFields().map((field) => ({ field, about: field.form.dataset.about }));
  change();
  for (const { field, about } of drafts) {
    if (field.isConnected && field.form.dataset.about === about) continue;
    // What is on its way is not a draft, unless the server refuses it.
    if (!field.form.ariaBusy) showDraft(about, field.value);
    field.value = "";
  }
}

export function showDraft(about, text) {
  const notice = document.getElementById("draft").content.firstElementChild.cloneNode(true);
  notice.querySelector("b").textContent = about;
  notice.querySelector("pre").textContent = text;
  notice.querySelector("button").addEventListener("click", () => notice.remove());
  document.getElementById("notices").prepend(notice);
}

addEventListener("beforeunload", (event) => typedFields().length > 0 && event.preventDefault());
