import { setTimeout as sleep } from "node:timers/promises";

/** What the authors of every workload share. `submissions` holds, in order, what the fleet has acknowledged. */
export function openAuthors({ fleet, sql, signal, complain }) {
  const authors = { submissions: [], movedAt: Date.now(), countTasks, persist, submit };

  /** Counts the tasks of one kind. The run starts at least `total` of them. */
  function countTasks(play, { total, maxOpen }) {
    const tasks = { total, started: 0, open: 0, start, admit };
    function start() {
      tasks.open += 1;
      void play(tasks.started++)
        .catch((error) => signal.aborted || complain(`A task's author failed: ${error.message}`))
        .then(() => {
          tasks.open -= 1;
          authors.movedAt = Date.now();
        });
    }
    /** Starts tasks until `count` have been started or too many are open. Says whether it got there. */
    function admit(count) {
      while (tasks.started < count && tasks.open < maxOpen) start();
      return tasks.started >= count;
    }
    return tasks;
  }

  /** Repeats a call for as long as it meets an outage. */
  async function persist(call, isOutage = (error) => error.code === "unavailable") {
    for (; ; await sleep(100, undefined, { signal })) {
      try {
        return await call();
      } catch (error) {
        if (!isOutage(error)) throw error;
      }
    }
  }

  /** `pinned` is what the submission should come to, where its head is a branch's name. */
  async function submit({ via, ...submission }, pinned) {
    const { projectId, taskId, head } = submission;
    if (via === "library") await persist(() => fleet.submit(submission));
    else
      await persist(
        () => sql("select engine.submit($1, $2, $3)", [projectId, taskId, head]),
        () => true,
      );
    authors.submissions.push({ ...submission, ...pinned, via });
  }

  return authors;
}
