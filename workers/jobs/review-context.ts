import type { ReviewContext } from "../../src/checks/types.ts";
import type { Attempt } from "../attempt.ts";

/** `tokens` is the task's total, which all of an attempt's reviewers add to. */
export function reviewContextOf(
  attempt: Attempt,
  name: string,
  tokens: { used: number },
  { memory, share }: Pick<ReviewContext, "memory" | "share">,
): ReviewContext {
  const { store, config } = attempt.job.context.services;
  const { task, gate } = attempt.shared;
  const spentOfBudget = () => tokens.used - (task.state.budgetFrom ?? 0);
  return {
    maxIterations: config.maxToolIterations,
    tokensUsed: spentOfBudget(),
    answers: task.roundState.answers?.filter((answer) => answer.gate === gate && answer.check === name) ?? [],
    memory,
    share,
    async spend(count) {
      tokens.used += Math.ceil(count);
      await attempt.report({ type: "spend", tokensUsed: tokens.used });
      store.signals.emit("spent", task.projectId, Math.ceil(count));
      return spentOfBudget();
    },
    async earlier() {
      const { verdicts } = await attempt.job.persist(() => store.readRecord(task));
      for (const { round, head, checks } of verdicts.filter((verdict) => verdict.gate === gate).reverse()) {
        const result = checks.find((check) => check.name === name);
        if (result?.outcome === "passed" || result?.outcome === "failed")
          return { round, head, findings: result.findings };
      }
      return null;
    },
  };
}
