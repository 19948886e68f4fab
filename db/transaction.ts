import type { Connection, Executor } from "./statement.ts";

/** A process that froze or vanished must not keep its locks. No statement runs long enough to gain from JIT. */
export const SESSION_SETTINGS = [
  "idle_in_transaction_session_timeout = 4000",
  "tcp_user_timeout = 4000",
  "tcp_keepalives_idle = 10",
  "tcp_keepalives_interval = 1",
  "datestyle = iso",
  "jit = off",
];

/** The statement that opens a transaction. Behind a pooler the session is not ours, so its settings go here too. */
export function beginWith(direct: boolean, settings: string[]): string {
  const all = [...(direct ? [] : SESSION_SETTINGS), "lock_timeout = 1000", ...settings];
  return ["begin isolation level read committed", ...all].join("; set local ");
}

export interface Pipeline extends Executor {
  /**
   * Starts a call that makes one statement on this transaction, and resolves once that is on its way.
   * Whatever follows is pipelined behind it, and the transaction fails if it does.
   */
  sendAhead(call: () => Promise<unknown>): Promise<void>;
}

export type Transaction = Connection & Pipeline;

/** Runs `work` in a transaction on a pipelined connection, and commits right behind its last statement. */
export async function transact<Result>(
  connection: Connection,
  begin: string,
  work: (tx: Transaction) => Promise<Result>,
): Promise<Result> {
  // The first failure is the cause. Later statements fail only because the transaction has.
  let failure: unknown;
  let ended = false;
  let onSend: (() => void) | undefined;
  const ahead: Promise<unknown>[] = [];
  const fail = (error: unknown) => (failure ??= error);

  function send<Answer>(statement: () => Promise<Answer>): Promise<Answer> {
    onSend?.();
    // A statement that comes late must not run outside the transaction, or in the connection's next one.
    if (ended || failure) return Promise.reject(failure ?? new Error("The transaction has ended."));
    return statement().catch((error: unknown) => Promise.reject(fail(error)));
  }

  const executeSql: Connection["executeSql"] = (...args) => send(() => connection.executeSql(...args));
  const executeForArrays: Connection["executeForArrays"] = (...args) =>
    send(() => connection.executeForArrays(...args));

  const sendAhead: Pipeline["sendAhead"] = (call) =>
    new Promise((sent) => {
      onSend = sent;
      ahead.push(call().catch(fail).finally(sent));
    });

  try {
    ahead.push(executeSql(begin).catch(fail));
    const result = await work({ executeSql, executeForArrays, sendAhead });
    await Promise.all([...ahead, executeSql("commit")]);
    if (failure) throw failure;
    return result;
  } finally {
    ended = true;
  }
}
