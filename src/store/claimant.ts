import { type Cycle, type Work, WORKS } from "../core/cycle.ts";
import type { Lane } from "../core/lanes.ts";
import type { State } from "../core/machine/draft.ts";

/** A cycle that a worker now holds. */
export interface Claim extends State {
  cycle: Cycle;
  work: Work;
  attempt: string;
  suspect: boolean;
}

const MAX_REMEMBERED_LANES = 1000;

/** A worker as the store sees it: its free slots, and what it has learned about the queues. */
export class Claimant {
  readonly id: string;
  readonly accepts: (lane: Lane) => boolean;
  /** Called once the claim is committed. */
  readonly start: (claim: Claim) => void;
  free: number;
  /** False while the worker is stopping, or has no connection to show that it lives. */
  open = false;
  /** Queues that may hold a due job. */
  readonly due = new Set<Work>(WORKS);
  /** Lanes that this worker can never run. */
  readonly refused = new Set<string>();
  readonly suspectLanes = new Set<string>();
  hasSuspect = false;
  /** Projects that had more jobs than room under their cap, with their lanes. */
  readonly crowded = new Map<string, { cap: number; lanes: Set<string> }>();

  constructor(worker: Pick<Claimant, "id" | "accepts" | "start" | "free">) {
    this.id = worker.id;
    this.accepts = worker.accepts;
    this.start = worker.start;
    this.free = worker.free;
  }

  get wantsWork(): boolean {
    return this.open && this.free > 0 && this.due.size > 0;
  }

  refuse(lane: string): void {
    if (this.refused.size >= MAX_REMEMBERED_LANES) this.refused.clear();
    this.refused.add(lane);
  }

  /** Lanes to leave out of a fetch, whatever the caps say. */
  ignoredLanes(): string[] {
    return [...this.refused, ...(this.hasSuspect ? this.suspectLanes : [])];
  }

  lookAgain(): void {
    for (const work of WORKS) this.due.add(work);
  }

  freeSlot({ suspect }: Claim): void {
    this.free += 1;
    if (!suspect) return;
    this.hasSuspect = false;
    this.lookAgain();
  }
}
