/**
 * What a value would be, if it is a secret. A person may have chosen a `password`, and now and then a `secret`.
 * A `token` is generated. So is a `key`, but that word has many other meanings.
 */
export type Role = "password" | "secret" | "token" | "key";

/** A value that stands where a secret would. */
export interface Candidate {
  value: string;
  index: number;
  role: Role;
  /** It has no quotes, and what follows it fits an expression or a sentence. */
  mayBeCode?: boolean;
  /** It opens a database or server that only the developer's machine can reach. */
  isLocal?: boolean;
  rule?: string;
  /** The value together with the text around it. */
  withContext?: string;
}
