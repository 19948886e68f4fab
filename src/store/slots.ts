/** A counting semaphore. Those who wait are served in order, and before any new job. */
export class Slots {
  readonly size: number;
  #free: number;
  readonly #waiting: { count: number; resolve: () => void }[] = [];

  constructor(size: number) {
    this.size = this.#free = size;
  }

  get available(): number {
    return this.#waiting.length > 0 ? 0 : this.#free;
  }

  /** Slots that are available are taken before this returns. */
  acquire(count: number): Promise<void> {
    return new Promise((resolve) => {
      this.#waiting.push({ count, resolve });
      this.release(0);
    });
  }

  release(count: number): void {
    this.#free += count;
    for (let [next] = this.#waiting; next && next.count <= this.#free; [next] = this.#waiting) {
      this.#free -= next.count;
      this.#waiting.shift()?.resolve();
    }
  }
}
