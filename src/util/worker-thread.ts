import { once } from "node:events";
import { Worker } from "node:worker_threads";

/**
 * A thread that takes one request at a time, and keeps the process alive only while it has one. If the thread fails, as
 * where threads are not permitted, every response is undefined, and the caller does the work itself.
 */
export class WorkerThread implements Disposable {
  readonly #scriptUrl: URL;
  readonly #onFailure: (error: unknown) => void;
  #worker: Worker | undefined;
  #hasFailed = false;

  /** The script is plain JavaScript, because a worker cannot load TypeScript from under node_modules. */
  constructor(scriptUrl: URL, onFailure: (error: unknown) => void) {
    this.#scriptUrl = scriptUrl;
    this.#onFailure = onFailure;
  }

  /** Starts the thread ahead of its first request. It never throws. */
  start(): void {
    if (this.#hasFailed) return;
    try {
      this.#worker ??= this.#startWorker();
    } catch (error) {
      this.#noteFailure(error);
    }
  }

  /** It never rejects. */
  async sendRequest<Response>(request: object): Promise<Response | undefined> {
    this.start();
    if (this.#hasFailed || !this.#worker) return undefined;
    try {
      this.#worker.ref();
      this.#worker.postMessage(request);
      const [response] = await once(this.#worker, "message");
      this.#worker.unref();
      return response;
    } catch (error) {
      this.#noteFailure(error);
      return undefined;
    }
  }

  [Symbol.dispose](): void {
    void this.#worker?.terminate();
  }

  #startWorker(): Worker {
    const worker = new Worker(this.#scriptUrl, { execArgv: [], resourceLimits: { maxYoungGenerationSizeMb: 2 } });
    worker.unref();
    // Between requests, an error without a listener would be thrown in the host.
    return worker.on("error", (error) => this.#noteFailure(error));
  }

  #noteFailure(error: unknown): void {
    if (!this.#hasFailed) this.#onFailure(error);
    this.#hasFailed = true;
  }
}
