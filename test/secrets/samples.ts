import { scanContent } from "../../src/checks/secrets/scan-content.ts";
import { makeValues } from "./values.ts";

/** One set of model-labelled samples. Each has a `path`, a `text`, and a `name` that tells it from the others. */
export async function readSamples(set, seed = 1) {
  const samples = {};
  for (const kind of ["secrets", "lookalikes"]) {
    const { default: make } = await import(`./${set}/${kind}.ts`);
    samples[kind] = make(makeValues(seed)).map(([path, text], index) => ({
      name: `${index}/${path}`,
      path,
      text,
    }));
  }
  return samples;
}

/** Whether the secrets check would reject a new file with this text. No sample has the path of a test. */
export async function isRejected({ text }) {
  for await (const { confidence } of scanContent(Buffer.from(text), async () => {}))
    if (confidence !== "possible") return true;
  return false;
}
