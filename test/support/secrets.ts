import { createHash, generateKeyPairSync } from "node:crypto";

// Secrets are assembled at run time, so that this repository passes its own scan.

/** Letters and digits that look random, and are the same for the same seed. */
export function noise(length, seed = "") {
  let text = "";
  for (let block = 0; text.length < length; block++) {
    text += createHash("sha256").update(`${seed}/${block}`).digest("base64").replace(/\W/g, "");
  }
  return text.slice(0, length);
}

export const githubToken = (seed = "") => `ghp_${noise(36, seed)}`;

export function privateKey(algorithm = "ed25519", encoding = {}) {
  const { privateKey: key } = generateKeyPairSync(algorithm, { modulusLength: 1024, namedCurve: "P-256" });
  return key.export({ type: "pkcs8", format: "pem", ...encoding });
}
