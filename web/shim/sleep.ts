// Waits that keep their length while the tab is hidden.

/** `build.ts` puts in the hashed address of `timer.ts`. */
declare const TIMER_WORKER: string;

const sleepers = new Map<number, () => void>();
let worker: Worker | undefined;
let tickets = 0;

function startWorker(): Worker {
  const started = new Worker(TIMER_WORKER, { type: "module" });
  started.onmessage = ({ data: ticket }: MessageEvent<number>): void => {
    sleepers.get(ticket)?.();
  };
  return started;
}

export function sleep(ms: number): Promise<void> {
  const ticket = ++tickets;
  return new Promise((resolve) => {
    const wake = (): void => {
      clearTimeout(fallback);
      sleepers.delete(ticket);
      resolve();
    };
    // The worker's file is gone once the server has been upgraded.
    const fallback = setTimeout(wake, ms + 100);
    sleepers.set(ticket, wake);
    (worker ??= startWorker()).postMessage([ticket, ms]);
  });
}
