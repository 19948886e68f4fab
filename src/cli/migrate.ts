import { plural } from "../core/text.ts";
import { withApp } from "./open.ts";
import { type Options, print } from "./output.ts";

export async function migrate(options: Options): Promise<void> {
  const applied = await withApp(async ({ store, migrated }) => {
    // pg-boss brings its own schema up to date when it starts.
    await store.queue.boss();
    return migrated;
  });
  print(options, { applied }, () =>
    applied > 0 ? `Applied ${plural(applied, "migration")}.` : "The database is up to date.",
  );
}
