// A process that joins the embedded database, prints its URL, and leaves when stdin ends.
import { once } from "node:events";
import { useEmbeddedPostgres } from "../../db/embedded/index.ts";

const [home, uid] = process.argv.slice(2);
if (uid) {
  process.setgroups([]);
  process.setgid(Number(uid));
  process.setuid(Number(uid));
}
const { url, release } = await useEmbeddedPostgres(home);
console.log(url);
await once(process.stdin.resume(), "end");
await release();
