import { runReviewCheck } from "../../src/checks/review/index.ts";
import { reviewCheckSchema } from "../../src/core/policy/review.ts";
import { makeCheckContext } from "./check-context.ts";
import { startFakeModel } from "./fake-model.ts";
import { makeRepository } from "./repository.ts";

export const SECRET = "hunter2-hunter2-hunter2";
export const maskSecret = (text) => text.replaceAll(SECRET, "[masked]");

/** A repository whose branch `work` holds the change. */
export function makeChange(files = { "sum.js": "export const sum = (a, b) => a - b;\n" }, baseFiles) {
  const source = makeRepository(baseFiles);
  source.commitOn("work", files);
  return source;
}

/**
 * A review of a real change by a fake model. `options` may hold `source`, fields of the `check`, of its `model`
 * and of the `context`. Each `run` gets a new context, with these further fields of its `review`.
 */
export async function prepareReview(provider, script, options = {}) {
  const model = await startFakeModel(script);
  const source = options.source ?? makeChange();
  const check = reviewCheckSchema.parse({
    type: "review",
    name: "review",
    model: { ...model.settings(provider), ...options.model },
    ...options.check,
  });
  const review = { requests: model.requests, spent: [], refusals: [], checkouts: 0, logged: [], run };
  // Without a fleet the key is always free.
  const share = {
    take: async () => undefined,
    replied: async () => {},
    refused: async (refusal) => (review.refusals.push(refusal), { name: check.model.name }),
  };

  async function run(fields = {}) {
    let tokens = fields.tokensUsed ?? 0;
    const spend = async (spent) => {
      review.spent.push(spent);
      return (tokens += spent);
    };
    const context = await makeCheckContext(source, "work", {
      mask: maskSecret,
      log: (text) => review.logged.push(text),
      ...options.context,
      review: { spend, share, ...fields },
    });
    const workspace = () => {
      review.checkouts++;
      return context.workspace();
    };
    return runReviewCheck(check, { ...context, workspace });
  }
  return review;
}

/** The details of the Fault that a review ends in. */
export const faultFrom = (ending) =>
  ending.then(
    (result) => Promise.reject(new Error(`The review ended without a fault: ${JSON.stringify(result)}`)),
    (error) => error.details ?? Promise.reject(error),
  );
