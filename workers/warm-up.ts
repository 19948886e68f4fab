import type { Services } from "../src/operations/services.ts";

/** Does ahead what a worker's first gate would wait for. That gate may be one that it takes over. */
export async function warmUp(services: Services): Promise<void> {
  await Promise.all([
    services.cache().then((cache) => cache.probeOverlay()),
    import("./jobs/command-runs.ts"),
    import("../src/checks/junk.ts"),
    import("../src/checks/merge.ts"),
    import("../src/checks/secrets/index.ts"),
    import("../src/checks/secrets/scan-content.ts"),
    import("../src/git/clone-refs.ts"),
  ]);
}
