import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { Webhook } from "standardwebhooks";
import { onTestFinished } from "vitest";

export const HOOK_SECRET = `whsec_${Buffer.from("a key for the tests alone").toString("base64")}`;
process.env.HOOK_SECRET = HOOK_SECRET;

/** A webhook receiver that checks signatures with the spec's own library. Set `answer` to change what it says. */
export async function startReceiver() {
  const receiver = { calls: [], accepted: [], answer: async () => ({ status: 204 }) };
  const server = createServer((request, response) => {
    const handle = async () => {
      const payload = new Webhook(HOOK_SECRET).verify(await text(request), request.headers);
      const call = { id: request.headers["webhook-id"], atMs: performance.now(), ...payload };
      receiver.calls.push(call);
      const { status, headers } = await receiver.answer(call);
      if (status < 300) receiver.accepted.push(call);
      response.writeHead(status, headers).end();
    };
    handle().catch(() => response.writeHead(401).end());
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return Object.assign(receiver, {
    target: { url: `http://127.0.0.1:${server.address().port}/gates`, secretEnv: "HOOK_SECRET" },
  });
}
