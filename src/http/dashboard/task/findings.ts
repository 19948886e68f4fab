import { html } from "hono/html";
import { type CheckResult, type Finding, placeOf } from "../../../core/findings.ts";
import { plural, shortCommit } from "../../../core/text.ts";
import { badge, duration, type Html } from "../parts.ts";

const SHOWN_UNFOLDED = 5;

export const findingItem = (one: Finding): Html =>
  html`<li class="${one.severity}">
    <p><strong>${one.severity}</strong> <code>${placeOf(one)}</code> <span class="dim">${one.rule}</span></p>
    <pre>${one.message}</pre>
  </li>`;

/** A list whose later items are behind a fold. */
export function foldedList(items: Html[]): Html {
  const list = (some: Html[]) =>
    html`<ul class="findings">
      ${some}
    </ul>`;
  const rest = items.slice(SHOWN_UNFOLDED);
  return html`${list(items.slice(0, SHOWN_UNFOLDED))}${
    rest.length > 0 &&
    html`<details class="more">
      <summary>${rest.length} more</summary>
      ${list(rest)}
    </details>`
  }`;
}

export function checkResult(id: string, result: CheckResult, isOpen: boolean): Html {
  const { name, outcome, durationMs, findings, reason, advice, reproduce, reusedFrom } = result;
  const notes = [
    reusedFrom && `reused from ${shortCommit(reusedFrom)}`,
    outcome !== "skipped" && duration(durationMs / 1000),
    findings.length > 0 && plural(findings.length, "finding"),
  ];
  const line = html`${badge(outcome, outcome)} <strong>${name}</strong>
    <span class="dim">${notes.filter(Boolean).join(" · ")}</span>`;
  if (findings.length === 0 && !reason) return html`<p class="check">${line}</p>`;
  return html`<details id="${id}" class="check" ${isOpen && "open"}>
    <summary>${line}</summary>
    ${reason && html`<pre>${reason}</pre>`} ${foldedList(findings.map(findingItem))}
    ${reproduce && outcome === "failed" && html`<p class="dim">Reproduce with <code>${reproduce}</code></p>`}
    ${
      advice &&
      html`<p><strong>For the operator</strong></p>
        <pre>${advice}</pre>`
    }
  </details>`;
}
