import { expect, it } from "vitest";
import { clientOf, openServer } from "../support/server.ts";

/** A browser's cookies, which all ports of a host share. */
function openBrowser() {
  const jar = new Map();
  async function visit({ url }, line, token) {
    const cookie = [...jar].map((pair) => pair.join("=")).join("; ");
    const headers = { cookie, "x-requested-with": "gatefleet" };
    const response = await clientOf(url, token)(line, undefined, { headers });
    const [name, value] = response.headers.get("set-cookie")?.split(/[=;]/) ?? [];
    if (value) jar.set(name, value);
    else jar.delete(name);
    return response.status;
  }
  const signIn = async (server) => visit(server, "POST /sign-in", (await server.as("viewer")).token);
  const statusesAt = (...servers) => Promise.all(servers.map((server) => visit(server, "GET /v1/tasks")));
  return { jar, visit, signIn, statusesAt };
}

it("keeps a session with each of two fleets on one host, and shares it between one fleet's replicas", async () => {
  const [first, second] = [await openServer(), await openServer()];
  const replica = await openServer({ database: first.database });
  const { visit, signIn, statusesAt } = openBrowser();
  await signIn(first);
  await signIn(second);
  expect(await statusesAt(first, replica, second)).toEqual([200, 200, 200]);
  await visit(replica, "POST /sign-out");
  expect(await statusesAt(first, replica, second)).toEqual([401, 401, 200]);
});

it("honours an earlier version's cookie, until its own fleet signs out", async () => {
  const [first, second] = [await openServer(), await openServer()];
  const { jar, visit, signIn, statusesAt } = openBrowser();
  await signIn(first);
  const [secret] = jar.values();
  jar.clear();
  jar.set("gatefleet_session", secret);

  await signIn(second);
  await visit(second, "POST /sign-out");
  expect(await statusesAt(first, second)).toEqual([200, 401]);
  await signIn(first);
  await visit(first, "POST /sign-out");
  expect(await statusesAt(first)).toEqual([401]);
});
