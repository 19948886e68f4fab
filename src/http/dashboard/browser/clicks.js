// A click was aimed at what the person saw a moment ago. So a button that has just appeared, moved or changed its
// meaning ignores the pointer for a while. The keyboard is not affected, since it acts where the focus is.
const SETTLE_MS = 800;

const timers = new WeakMap();

/** Where each visible button that posts something is on the screen, and what it would post. */
function surveyButtons() {
  const buttons = [...document.querySelectorAll("main form[data-post] button")].filter((one) =>
    one.checkVisibility(),
  );
  return new Map(
    buttons.map((button) => {
      const { x, y } = button.getBoundingClientRect();
      const bound = Array.from(button.form.querySelectorAll("[type=hidden]"), ({ value }) => value);
      return [button, JSON.stringify([Math.round(x), Math.round(y), button.form.dataset.post, bound])];
    }),
  );
}

function unsettle(button) {
  button.ariaDisabled = "true";
  clearTimeout(timers.get(button));
  timers.set(
    button,
    setTimeout(() => (button.ariaDisabled = null), SETTLE_MS),
  );
}

export function guardingClicks(change) {
  const before = surveyButtons();
  change();
  for (const [button, place] of surveyButtons()) if (before.get(button) !== place) unsettle(button);
}

document.addEventListener(
  "click",
  (event) => {
    const button = event.target.closest("form[data-post] button");
    // `detail` counts the clicks of a double click, and is 0 for the keyboard.
    if (button && event.detail > (button.ariaDisabled ? 0 : 1)) event.preventDefault();
  },
  true,
);
// The link or the fold that was just clicked may have lain where a button is now.
for (const button of surveyButtons().keys()) unsettle(button);
document.addEventListener(
  "toggle",
  ({ target }) => target.matches(".action[open]") && unsettle(target.querySelector("button")),
  true,
);
