// Fault injection for worker threads.
import { Worker } from "node:worker_threads";
import { onTestFinished, vi } from "vitest";

const { postMessage } = Worker.prototype;

function interceptRequests(transform: (request: object) => object): void {
  const spy = vi.spyOn(Worker.prototype, "postMessage").mockImplementation(function (request, transferList) {
    postMessage.call(this, transform(request), transferList);
  });
  onTestFinished(() => spy.mockRestore());
}

/** Returns a list to which each later request to a worker is appended. */
export function recordWorkerRequests() {
  const requests = [];
  interceptRequests((request) => {
    requests.push(request);
    return request;
  });
  return requests;
}

/** Makes each worker throw at its next request. */
export function breakWorkers(): void {
  interceptRequests(() => ({}));
}

/** Runs `action` once, just before the first request that `isSelected` accepts reaches a worker. */
export function beforeFirstWorkerRequest(action: (request) => unknown, isSelected = (_request) => true): void {
  let hasRun = false;
  interceptRequests((request) => {
    if (hasRun || !isSelected(request)) return request;
    hasRun = true;
    action(request);
    return request;
  });
}
