import { html } from "hono/html";
import { getActivity } from "../../operations/overview.ts";
import type { Bucket } from "../../store/overview.ts";
import type { GuardedRequest } from "../route.ts";
import { clock, count, duration, type Html } from "./parts.ts";

const SPANS = { hour: "2 minutes", day: "hour", week: "6 hours" };

interface Series {
  name: string;
  title: string;
  summary: string;
  valueOf: (bucket: Bucket) => number | null;
  format: (value: number) => string;
}

/** The bars stretch to any width. The labels are HTML, so they keep their size. */
function bars(buckets: Bucket[], format: "minute" | "day", series: Series): Html {
  const values = buckets.map(series.valueOf);
  const peak = Math.max(0, ...values.map((value) => value ?? 0));
  const rects = values.map((value, index) => {
    const height = value === null ? 0 : Math.max(2, (value / (peak || 1)) * 100);
    return html`<rect x="${index + 0.12}" width="0.76" y="${100 - height}" height="${height}"
      ><title>${series.format(value ?? 0)}</title></rect
    >`;
  });
  const ticks = [0, Math.floor(buckets.length / 2)].map((index) =>
    clock(buckets[index]?.start ?? "", format),
  );
  return html`<figure class="card ${series.name}">
    <figcaption><span class="dim">${series.title}</span><strong>${series.summary}</strong></figcaption>
    <p class="peak dim">
      ${values.some((value) => value !== null) ? series.format(peak) : "No verdicts in this time"}
    </p>
    <svg
      viewBox="0 0 ${buckets.length} 100"
      preserveAspectRatio="none"
      role="img"
      aria-label="${series.title}: ${series.summary}"
    >
      ${rects}
    </svg>
    <p class="axis dim">${ticks}<span>now</span></p>
  </figure>`;
}

export async function activityCharts({ services, caller, projectId, query }: GuardedRequest): Promise<Html> {
  const { range, buckets } = await getActivity(services, caller, { projectId, range: query.range });
  const total = buckets.reduce((sum, { verdicts }) => sum + verdicts, 0);
  const latest = buckets.findLast(({ waitSeconds }) => waitSeconds !== null)?.waitSeconds ?? null;
  const series: Series[] = [
    {
      name: "throughput",
      title: `Verdicts per ${SPANS[range]}`,
      summary: `${count(total)} in all`,
      valueOf: ({ verdicts }) => verdicts || null,
      format: count,
    },
    {
      name: "waiting",
      title: "Mean wait for a worker",
      summary: latest === null ? "" : `${duration(latest)} lately`,
      valueOf: ({ waitSeconds }) => waitSeconds,
      format: duration,
    },
  ];
  return html`<div class="pair">
    ${series.map((one) => bars(buckets, range === "week" ? "day" : "minute", one))}
  </div>`;
}
