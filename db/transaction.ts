import type { Executor } from "./statement.ts";

/** A process that froze or vanished must not keep its locks, and nearly every statement looks rows up by key. */
export const SESSION_SETTINGS = [
  "idle_in_transaction_session_timeout = 4000",
  "tcp_user_timeout = 4000",
  "tcp_keepalives_idle = 10",
  "tcp_keepalives_interval = 1",
  "jit = off",
  "enable_seqscan = off",
  "enable_bitmapscan = off",
];
const TRANSACTION_SETTINGS = [
  "lock_timeout = 1000",
  "plan_cache_mode = force_generic_plan",
  "enable_hashjoin = off",
  "enable_mergejoin = off",
];

const beginWith = (settings: string[]) =>
  ["begin isolation level read committed", ...settings].join("; set local ");
const BEGIN = beginWith(TRANSACTION_SETTINGS);
/** Behind a pooler the session is not ours to set. */
const BEGIN_POOLED = beginWith([...SESSION_SETTINGS, ...TRANSACTION_SETTINGS]);

export interface Transaction extends Executor {
  /**
   * Starts calls that each make one statement on this transaction, and resolves once those are on their way.
   * Whatever follows is pipelined behind them, and the transaction fails if one of them does.
   */
  sendAhead(calls: (() => Promise<unknown>)[]): Promise<void>;
}

/** Runs `work` in a transaction on a pipelined connection, and commits right behind its last statement. */
export async function transact<Result>(
  query: Executor["executeSql"],
  direct: boolean,
  work: (tx: Transaction) => Promise<Result>,
): Promise<Result> {
  // The first failure is the cause. Later statements fail only because the transaction has.
  let failure: unknown;
  let ended = false;
  let onSend: (() => void) | undefined;
  const ahead: Promise<unknown>[] = [];
  const fail = (error: unknown) => (failure ??= error);

  function executeSql(text: string, values?: unknown[]) {
    onSend?.();
    // A statement that comes late must not run outside the transaction, or in the connection's next one.
    if (ended || failure) return Promise.reject(failure ?? new Error("The transaction has ended."));
    return query(text, values).catch((error: unknown) => Promise.reject(fail(error)));
  }

  async function sendAhead(calls: (() => Promise<unknown>)[]): Promise<void> {
    for (const call of calls) {
      await new Promise<unknown>((sent) => {
        onSend = () => sent(undefined);
        ahead.push(call().catch(fail).then(sent));
      });
    }
  }

  try {
    ahead.push(executeSql(direct ? BEGIN : BEGIN_POOLED).catch(fail));
    const result = await work({ executeSql, sendAhead });
    await Promise.all([...ahead, executeSql("commit")]);
    if (failure) throw failure;
    return result;
  } finally {
    ended = true;
  }
}
