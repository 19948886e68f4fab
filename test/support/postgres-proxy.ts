import { once } from "node:events";
import { connect, createServer } from "node:net";

/**
 * A TCP proxy in front of Postgres that reads the client's side of the protocol, so that a fault can
 * land at an exact point of a transaction. It needs no test runner.
 */
export async function startProxy(databaseUrl) {
  const target = new URL(databaseUrl);
  const sockets = new Set();
  /** What has not been passed on while the network is stalled. */
  let backlog;
  let trap;
  const pass = (action) => (backlog ? backlog.push(action) : action());

  function link(client) {
    const server = connect({ host: target.hostname, port: Number(target.port), noDelay: true });
    let transaction;
    let held;
    for (const socket of [client, server]) {
      const other = socket === client ? server : client;
      sockets.add(socket.on("error", () => {}));
      socket.on("close", () => {
        sockets.delete(socket);
        pass(() => other.end());
      });
    }

    function inspect(message) {
      const text = message.toString("latin1", 5);
      const isQuery = message.toString("latin1", 0, 1) === "Q";
      if (isQuery && text.startsWith("begin")) transaction = "";
      if (transaction === undefined) return;
      transaction += text;
      const isCommit = isQuery && text === "commit\0";
      const withhold = trap?.choose({ sent: transaction, isCommit });
      if (isCommit || (isQuery && text === "rollback\0")) transaction = undefined;
      if (!withhold) return;
      held = { requests: [], answers: withhold === "answer" ? [] : undefined, resolve: trap.resolve };
      trap = undefined;
      if (withhold === "answer") pass(() => server.write(message));
      else held.resolve({ release });
      if (withhold === "request") held.requests.push(message);
    }

    function release() {
      const { requests, answers = [] } = held;
      held = undefined;
      server.write(Buffer.concat(requests));
      client.write(Buffer.concat(answers));
    }

    const split = messageSplitter();
    client.on("data", (chunk) => {
      server.cork();
      for (const message of split(chunk)) {
        if (held) held.requests.push(message);
        else inspect(message);
        if (!held) pass(() => server.write(message));
      }
      server.uncork();
    });
    server.on("data", (chunk) => {
      if (!held?.answers) return void pass(() => client.write(chunk));
      held.answers.push(chunk);
      if (Buffer.concat(held.answers).includes("COMMIT\0")) held.resolve({ release });
    });
  }

  const listener = createServer({ noDelay: true }, link).listen(0, "127.0.0.1");
  await once(listener, "listening");
  const cut = () => sockets.forEach((socket) => socket.destroy());

  return {
    url: Object.assign(new URL(target), { port: listener.address().port }).href,
    /**
     * Calls `choose` for each message of each transaction, with all that the transaction has `sent`, until
     * it returns "request" (Postgres does not get this message) or, at a commit, "answer" (Postgres commits,
     * but the client does not hear of it). Resolves once that connection is held so.
     */
    hold: (choose) => new Promise((resolve) => (trap = { choose, resolve })),
    /** Closes every connection. New ones work. */
    cut,
    /** Passes nothing on, not even that a side has closed, like a network that drops packets. */
    stall: () => void (backlog ??= []),
    heal() {
      const actions = backlog ?? [];
      backlog = undefined;
      for (const action of actions) action();
    },
    async close() {
      cut();
      await once(listener.close(), "close");
    },
  };
}

/** The types of the events that a transaction has sent. In an event's row, the type stands between a time and a round. */
export const eventsIn = (sent) => [...sent.matchAll(/:\d\d","([a-z_]+)",\d/g)].map(([, type]) => type);

/** Each message is a type byte and a length that counts itself. The first has no type byte. */
function messageSplitter() {
  let rest = Buffer.alloc(0);
  let typeBytes = 0;
  return function* (chunk) {
    rest = Buffer.concat([rest, chunk]);
    while (rest.length >= typeBytes + 4) {
      const end = typeBytes + rest.readInt32BE(typeBytes);
      if (rest.length < end) return;
      yield rest.subarray(0, end);
      [rest, typeBytes] = [rest.subarray(end), 1];
    }
  };
}
