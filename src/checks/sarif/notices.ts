import type { Habits } from "./habits.ts";
import type { Locator } from "./locations.ts";
import { formatMessage, readDescriptors } from "./rules.ts";
import type { Notification, SarifRun } from "./schema.ts";

const NO_REASON = "no reason given";

/** A sign that the scan is incomplete. */
export interface Notice {
  /** The files that were not wholly scanned. Empty if the scanner names none. */
  paths: string[];
  message: string;
}

/** Reads a run's notifications. `failure` says why the run failed as a whole, if it did. */
export function readNotices(
  run: SarifRun,
  locate: Locator,
  habits: Habits | undefined,
): { notices: Notice[]; failure?: string } {
  const lookUp = readDescriptors(run, "notifications");

  function read(notification: Notification, invocationIndex: number) {
    const { component, rule, level } = lookUp(notification.descriptor ?? {}, invocationIndex);
    const message =
      formatMessage(notification.message ?? {}, component, rule) ||
      notification.exception?.message ||
      rule?.shortDescription?.text ||
      NO_REASON;
    const located = (notification.locations ?? []).map((each) => each.physicalLocation?.artifactLocation);
    // The name in a text is a plain path, which must not be decoded as a URI would be.
    const named = { uri: habits?.fileInNotice?.exec(message)?.[1]?.replaceAll("%", "%25") };
    const paths = [...located, named].flatMap((location) => locate(location).path ?? []);
    return { level: notification.level ?? level, message, paths };
  }

  let notices: Notice[] = [];
  for (const [index, invocation] of (run.invocations ?? []).entries()) {
    const ofSettings = (invocation.toolConfigurationNotifications ?? []).map((each) => read(each, index));
    const ofScan = (invocation.toolExecutionNotifications ?? []).map((each) => read(each, index));
    const errors = [...ofSettings, ...ofScan].filter(({ level }) => level === "error");
    const general = errors.find(({ paths }) => paths.length === 0);
    // A scanner that failed on one file may have stopped there, unless it is known to go on.
    const hasStopped = invocation.executionSuccessful === false && !(habits?.carriesOn && errors.length > 0);
    if (general || hasStopped) return { notices, failure: (general ?? errors[0])?.message ?? NO_REASON };
    // By the spec, a warning means that the analysis may be incomplete. One about settings leaves no file out.
    const warnings = ofScan.filter(({ level }) => level === "warning");
    notices = notices.concat([...errors, ...warnings].map(({ paths, message }) => ({ paths, message })));
  }
  return { notices };
}
