import { z } from "zod";
import { firstLine } from "../../core/text.ts";

const MAX_CHARS = 500;

/** GitHub gives a sentence, or else names the field and what is wrong with it. Gitea gives sentences. */
const errorSchema = z.union([
  z.string(),
  z.object({ message: z.string().min(1) }).transform(({ message }) => message),
  z
    .object({ field: z.string().default(""), code: z.string() })
    .transform(({ field, code }) => `${field} ${code}`.trim()),
]);

const bodySchema = z.object({
  message: z.string().catch(""),
  errors: z.union([z.array(errorSchema.catch("")), errorSchema.transform((one) => [one])]).catch([]),
});

/** What the body of an error says, on one line. It is empty if the body is not the API's. */
export function readComplaint(text: string): string {
  try {
    const { message, errors } = bodySchema.parse(JSON.parse(text));
    const said = [message, errors.filter(Boolean).join("; ")].filter(Boolean).join(": ");
    return firstLine(said.replaceAll(/\s+/g, " "), MAX_CHARS);
  } catch {
    return "";
  }
}
