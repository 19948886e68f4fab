import { randomStream } from "../chaos/random.ts";

const [LOWER, DIGITS] = ["abcdefghijklmnopqrstuvwxyz", "0123456789"];
const UPPER = LOWER.toUpperCase();

/** Makes up the random values of the samples, so that no file here holds one. The same seed gives the same values. */
export function makeValues(seed) {
  const random = randomStream(seed, "values");
  const from = (alphabet, count) => Array.from({ length: count }, () => random.pick(alphabet)).join("");
  const bytes = (count) => Buffer.from(Array.from({ length: count }, () => random.between(0, 255)));
  const hex = (count) => from(`${DIGITS}abcdef`, count);
  return {
    from,
    hex,
    alnum: (count) => from(LOWER + UPPER + DIGITS, count),
    lower: (count) => from(LOWER + DIGITS, count),
    upper: (count) => from(UPPER + DIGITS, count),
    digits: (count) => from(DIGITS, count),
    base64: (byteCount) => bytes(byteCount).toString("base64"),
    base64url: (byteCount) => bytes(byteCount).toString("base64url"),
    uuid: () => `${hex(8)}-${hex(4)}-4${hex(3)}-a${hex(3)}-${hex(12)}`,
    /** As a password manager makes them. */
    password: (count) => from(`${LOWER}${UPPER}${DIGITS}!#%*+-_^~@`, count),
    encode: (text) => Buffer.from(text).toString("base64"),
  };
}
