// The checker's rules for tasks with a repository. They go by the remote's own commits and reflogs.

const ofType = (events, type) => events.filter((event) => event.type === type);
const fixOf = (events, commit) => ofType(events, "fixed").find(({ data }) => data.commit === commit);
const fixBranchesOf = ({ projectId, taskId }) => [`gatefleet/${taskId}`, `gatefleet-${projectId}/${taskId}`];

/** The author's commit that the agent's fixes made `head` from. */
export function originOf(events, head) {
  const fix = fixOf(events, head);
  return fix ? originOf(events.slice(0, events.indexOf(fix)), fix.head) : head;
}

/** What each gate must say of a commit. A secret counts anywhere in its history. */
const IS_GOOD = {
  qa: ({ commits }, id) => !commits[id].lines.includes("bug"),
  secops: (remote, id) =>
    !remote.commits[id].lines.some((line) => line.startsWith("ghp_")) &&
    remote.commits[id].parents.every((parent) => IS_GOOD.secops(remote, parent)),
};

/** The pushes of commits that name this task in their files, less its author's own. */
function agentPushes({ projectId, taskId, remote, submissions }) {
  return remote.pushes.filter(
    ({ branch, to }) =>
      remote.commits[to].lines.includes(`task ${projectId}/${taskId}`) &&
      !submissions.some(({ head }) => head === to && branch === `${projectId}/${taskId}`),
  );
}

export const REMOTE_RULES = {
  *"bad commit approved"({ events, remote }) {
    for (const { seq, gate, head, data } of ofType(events, "verdict")) {
      if (data.verdict !== "approved") continue;
      if (!remote.commits[head]) yield `${gate} approved ${head}, which was never pushed, in event ${seq}`;
      else if (!IS_GOOD[gate](remote, head)) yield `${gate} approved ${head} in event ${seq}`;
    }
  },

  *"good commit rejected"({ events, remote }) {
    for (const { seq, gate, head, data } of ofType(events, "verdict")) {
      if (data.verdict === "changes_requested" && remote.commits[head] && IS_GOOD[gate](remote, head)) {
        yield `${gate} rejected ${head} in event ${seq}`;
      }
    }
  },

  *"repeated fix"(history) {
    const fixes = ofType(history.events, "fixed");
    for (const { round, seq, data } of fixes) {
      const first = fixes.find((fix) => fix.round === round);
      if (first.data.commit !== data.commit) yield `round ${round} got a second fix in event ${seq}`;
    }
    const pushed = new Set();
    for (const { branch, to } of agentPushes(history)) {
      if (pushed.has(to)) yield `${to} was pushed a second time, to ${branch}`;
      pushed.add(to);
    }
  },

  *"wrong push"(history) {
    const { events, submissions } = history;
    const submittedBranch = submissions[0]?.branch;
    const allowed = submittedBranch ? [submittedBranch] : fixBranchesOf(history);
    for (const { branch, from, to } of agentPushes(history)) {
      const fix = fixOf(events, to);
      // A fix replaces the rejected commit on its author's branch, and only the task's earlier fix on a fix branch.
      const isInOrder = submittedBranch ? from === fix?.head : !from || fixOf(events, from)?.seq < fix?.seq;
      if (!fix) yield `${to} was pushed to ${branch}, but never recorded as a fix`;
      else if (!allowed.includes(branch)) yield `${to} was pushed to ${branch}, which is not the task's`;
      else if (!isInOrder) yield `${to} was pushed over ${from} on ${branch}`;
    }
  },

  *"head off its branch"(history) {
    const { task, events, submissions, remote } = history;
    const submittedBranch = submissions[0]?.branch;
    if (!task || (!submittedBranch && !fixOf(events, task.head))) return;
    const branches = submittedBranch ? [submittedBranch] : fixBranchesOf(history);
    if (branches.some((branch) => remote.tips[branch] === task.head)) return;
    yield `it is at ${task.head}, but ${branches.join(" or ")} is not`;
  },
};
