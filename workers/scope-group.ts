interface Stoppable {
  stop(reason: Error): void;
}

/** Scopes that stop together. One that joins after the stop is stopped at once. */
export class ScopeGroup {
  stoppedBy: Error | undefined;
  readonly #members: Stoppable[] = [];

  add(member: Stoppable): void {
    if (this.stoppedBy) member.stop(this.stoppedBy);
    else this.#members.push(member);
  }

  stop(reason: Error): void {
    this.stoppedBy ??= reason;
    for (const member of this.#members.splice(0)) member.stop(this.stoppedBy);
  }
}
