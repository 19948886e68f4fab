import { diagnose } from "../correction.ts";
import type { Draft } from "./draft.ts";
import type { InputOf, LandingNews } from "./inputs.ts";
import { correctWithinCap, forgetPass } from "./verdicts.ts";

/** Applies what the queue has done. It may have read the task a moment ago, so news that no longer fits is ignored. */
export function hearFromQueue(draft: Draft, { round, head, news }: InputOf<"landing">): void {
  const { task } = draft;
  if (news.type === "landed") return landed(draft, head, news);
  const landing = task.round === round && task.roundState.landing;
  if (!landing) {
    // This refusal is what keeps a withdrawn change from landing: the push is recorded for all its changes or for none.
    if (news.type === "pushing") throw draft.refusal("has left the landing queue.");
    return;
  }
  switch (news.type) {
    case "tested":
      if (news.trial) draft.record("tested", news.trial);
      return;
    case "pushing":
      // A paused queue tries the same push again and again.
      if (landing.pushing !== news.commit && !landing.paused)
        draft.record("pushing", { commit: news.commit });
      return draft.updateRound({ landing: { ...landing, pushing: news.commit } });
    case "not_pushed":
      return draft.updateRound({ landing: { ...landing, pushing: undefined } });
    case "paused":
      if (news.reason && news.reason !== landing.paused) draft.record("paused", { reason: news.reason });
      return draft.updateRound({ landing: { ...landing, paused: news.reason ?? undefined } });
    case "unjudged":
      forgetPass(draft);
      draft.updateRound({ obstacle: "landing" });
      return draft.block("qa", "infra", `It could not land on ${landing.base}. ${news.reason}`);
    case "clashed":
      return sendBack(draft, landing.base, news);
  }
}

function landed(draft: Draft, head: string, { commit, baseTip }: LandingNews & { type: "landed" }): void {
  // A new commit came after the push was recorded. The task goes on with that.
  if (draft.task.head !== head) return draft.record("landed_earlier", { head, commit: commit ?? baseTip });
  draft.updateRound({ landedAs: commit });
  if (draft.task.status === "merged") return;
  draft.record("merged", { baseTip, commit }, null);
  draft.finishWith("merged");
}

function sendBack(draft: Draft, base: string, news: LandingNews & { type: "clashed" }): void {
  const { gate, checks, baseTip, others } = news;
  const words = diagnose(gate, checks, baseTip);
  const clash = `, where it clashes with ${others.length > 1 ? "one or more of " : ""}${others.join(", ")}`;
  const note = `It could not land on ${base}${others.length > 0 ? clash : ""}.`;
  draft.record("verdict", { verdict: "changes_requested", checks, note, landing: true }, gate);
  forgetPass(draft);
  draft.updateRound({ obstacle: "landing" });
  // The agent's checkout must have the tip that it is asked to merge.
  draft.task.baseTip = baseTip;
  const reason = `It could not land on ${base}. ${words.reason}`;
  correctWithinCap(draft, gate, { ...words, reason, diagnosis: `${note}\n\n${words.diagnosis}` }, true);
}
