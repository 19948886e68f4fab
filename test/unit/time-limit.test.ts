import { afterEach, beforeEach, expect, it, vi } from "vitest";
import { startCountdown, startTimeLimit } from "../../src/process/time-limit.ts";

/** How far the clock has moved while no timer could run. */
let pausedMs;
let expire;

beforeEach(() => {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "Date"] });
  vi.spyOn(performance, "now").mockImplementation(() => Date.now() + pausedMs);
  [pausedMs, expire] = [0, vi.fn()];
});
afterEach(() => void vi.restoreAllMocks().useRealTimers());

function expectExpiryAfter(ms) {
  vi.advanceTimersByTime(ms - 1);
  expect(expire).not.toHaveBeenCalled();
  vi.advanceTimersByTime(2);
  expect(expire).toHaveBeenCalledOnce();
  expect(vi.getTimerCount()).toBe(0);
}

it.each([0.1, 4])("expires after %s s", (seconds) => {
  startTimeLimit(seconds, expire);
  expectExpiryAfter(seconds * 1000);
});

it("does not count a pause", () => {
  const countdown = startCountdown(4, expire);
  vi.advanceTimersByTime(500);
  pausedMs += 6000;
  vi.advanceTimersByTime(500);
  expect(countdown.secondsLeft()).toBe(3);
  expectExpiryAfter(3000);
});

it("leaves time to hear of a result after a pause in its last moment", () => {
  startTimeLimit(1, expire);
  vi.advanceTimersByTime(999);
  pausedMs += 6000;
  expectExpiryAfter(251);
});

it("ends in a process whose timers are always late", () => {
  startTimeLimit(1, expire);
  for (let tick = 0; tick < 5; tick++) {
    pausedMs += 1000;
    vi.advanceTimersToNextTimer();
  }
  expect(expire).toHaveBeenCalledOnce();
});

it("takes a limit that is too long for one timer", () => {
  startTimeLimit(2 ** 32, expire);
  vi.advanceTimersByTime(60_000);
  expect(expire).not.toHaveBeenCalled();
});

it.each([0, 600, 1000])("can be cancelled after %s ms", (ms) => {
  const cancel = startTimeLimit(1, expire);
  vi.advanceTimersByTime(ms);
  cancel();
  vi.runAllTimers();
  expect(expire).not.toHaveBeenCalled();
});
