// Keeps a mirror whenever the workspace allows one, and reports its status.
import { isDeepStrictEqual } from "node:util";
import type { WorkspacePath } from "../util/types.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { ExternalChanges } from "./external-changes.ts";
import { DEFAULT_LIMITS, type MirrorLimits, type UsageTally, WorkspaceTooLargeError } from "./limits.ts";
import { Mirror } from "./mirror.ts";
import type { MirrorOffReason, MirrorProgress, MirrorStatus } from "./mirror-status.ts";

/** By then the written files are no longer racy, so the mirror reads each only once. */
const CATCH_UP_DELAY_MS = 30;
const PROGRESS_INTERVAL_MS = 100;

interface MirrorManagerOptions {
  isEnabled: boolean;
  shouldWatch: boolean;
  limits?: MirrorLimits;
  onStatusChange: (status: MirrorStatus) => void;
}

export class MirrorManager {
  status: MirrorStatus = { kind: "idle" };
  /** The mirror, built or not. */
  mirror: Mirror | undefined;
  readonly #workspace: Workspace;
  readonly #options: MirrorManagerOptions;
  readonly #limits: MirrorLimits;
  readonly #externalChanges = new ExternalChanges();
  /** By covered path, for each that was past the limits at its last build. */
  readonly #tallies = new Map<WorkspacePath, UsageTally>();
  /** Resolves to the built mirror, or to undefined if there can be none now. It never rejects. */
  #opening: Promise<Mirror | undefined> | undefined;
  /** Increases with each `close`, which tells a build in progress that it is obsolete. */
  #closeCount = 0;
  #lastProgressMs = 0;

  constructor(workspace: Workspace, options: MirrorManagerOptions) {
    this.#workspace = workspace;
    this.#options = options;
    this.#limits = options.limits ?? DEFAULT_LIMITS;
    if (!options.isEnabled) this.status = { kind: "off", reason: { code: "disabled" } };
    else if (workspace.isRootExcluded) this.status = { kind: "off", reason: { code: "workspaceExcluded" } };
  }

  /** Runs `job` on the mirror, building that first if need be. Undefined if there is none or `job` failed. */
  async runWithMirror<T>(job: (mirror: Mirror) => Promise<T>): Promise<T | undefined> {
    const mirror = await this.#open();
    if (!mirror) return undefined;
    try {
      const result = await job(mirror);
      if (mirror.isOverLimit) await this.#discard(mirror, this.#getTooLargeStatus(mirror));
      else if (mirror === this.mirror) this.#reportProgress(mirror, undefined);
      return result;
    } catch (error) {
      if (!(error instanceof WorkspaceTooLargeError))
        return void (await this.#discard(mirror, { kind: "off", reason: { code: "failed", error } }));
      await this.#discard(mirror, this.#getTooLargeStatus(mirror));
      return this.status.kind === "idle" ? this.runWithMirror(job) : undefined;
    }
  }

  /** Returns whether the mirror is built. `signal` ends the wait, not the build. */
  async build(signal?: AbortSignal): Promise<boolean> {
    if (signal?.aborted) return false;
    const { promise, resolve } = Promise.withResolvers<boolean>();
    const onAbort = (): void => resolve(false);
    signal?.addEventListener("abort", onAbort);
    void this.#open().then((mirror) => resolve(mirror !== undefined));
    return promise.finally(() => signal?.removeEventListener("abort", onAbort));
  }

  async runIfBuilt<T>(job: (mirror: Mirror) => Promise<T>): Promise<T | undefined> {
    return this.mirror?.isBuilt ? this.runWithMirror(job) : undefined;
  }

  /** Call it after files were written, so that the next script or restore need not read them. */
  scheduleCatchUp(): void {
    setTimeout(() => void this.runIfBuilt((mirror) => mirror.catchUp()), CATCH_UP_DELAY_MS).unref();
  }

  /** Call it at each agent start, without waiting. It also returns to the whole worktree if that is within the limits again. */
  async verifyBaseline(): Promise<void> {
    if (!this.mirror) return;
    const opening = this.#opening;
    if (this.mirror.coveredPath !== "") this.#opening = opening?.then((mirror) => this.#widenIfPossible(mirror));
    await this.runWithMirror((mirror) => mirror.verifyBaseline());
  }

  /** Returns when something other than the agent last changed `path` between the agent's calls, if it has. */
  getExternalChangeMs(path: WorkspacePath): number | undefined {
    return this.#externalChanges.getChangeMs(path);
  }

  /** Tells that a call or restore that began at `startMs` changed `paths` without the mirror. */
  noteAgentChanges(paths: Iterable<WorkspacePath>, startMs?: number): void {
    this.#externalChanges.noteAgentChanges(paths, startMs);
  }

  /** A failure can be transient, as with a full disk, so each prompt gets one new attempt. */
  allowRetry(): void {
    if (this.#offCode === "failed") this.#setStatus({ kind: "idle" });
  }

  /** Closes the mirror. The next command builds another, unless `isFinal`. It never throws. */
  async close(isFinal: boolean): Promise<void> {
    const { mirror } = this;
    this.#closeCount++;
    this.#opening = undefined;
    this.mirror = undefined;
    // The listener may belong to a session that has been disposed, so the final status is not reported.
    if (isFinal) this.status = { kind: "off", reason: { code: "closed" } };
    else if (this.status.kind !== "off") this.#setStatus({ kind: "idle" });
    await mirror?.close();
  }

  get #offCode(): MirrorOffReason["code"] | undefined {
    return this.status.kind === "off" ? this.status.reason.code : undefined;
  }

  #open(): Promise<Mirror | undefined> {
    if (this.#offCode && this.#offCode !== "workspaceTooLarge") return Promise.resolve(undefined);
    this.#opening ??= this.#buildMirror();
    return this.#opening;
  }

  /** Mirrors the workspace or, if that is past the limits, the working directory. */
  async #buildMirror(): Promise<Mirror | undefined> {
    const closeCount = this.#closeCount;
    let reason: MirrorOffReason = { code: "workspaceTooLarge", limits: this.#limits.tracked };
    for (const coveredPath of new Set(["", this.#workspace.workingPath])) {
      if (await this.#isPastLimits(coveredPath)) continue;
      if (closeCount !== this.#closeCount) return undefined;
      let mirror: Mirror | undefined;
      try {
        mirror = this.#createMirror(coveredPath);
        await mirror.build();
        if (closeCount !== this.#closeCount) return undefined;
        this.#reportProgress(mirror, undefined);
        return mirror;
      } catch (error) {
        await mirror?.close();
        if (error instanceof WorkspaceTooLargeError) this.#tallies.set(coveredPath, error.tally);
        else {
          reason = { code: "failed", error };
          break;
        }
      }
    }
    if (closeCount !== this.#closeCount) return undefined;
    this.#opening = undefined;
    this.mirror = undefined;
    this.#setStatus({ kind: "off", reason });
    return undefined;
  }

  #createMirror(coveredPath: WorkspacePath): Mirror {
    const mirror: Mirror = new Mirror(this.#workspace, {
      coveredPath,
      limits: this.#limits,
      shouldWatch: this.#options.shouldWatch,
      externalChanges: this.#externalChanges,
      onProgress: (doneCount, totalCount) => this.#reportProgress(mirror, { doneCount, totalCount }),
    });
    this.mirror = mirror;
    if (!this.#offCode) this.#reportProgress(mirror, undefined);
    return mirror;
  }

  async #isPastLimits(coveredPath: WorkspacePath): Promise<boolean> {
    // An error, such as an unreadable `.retraceignore`, recurs in the build, which reports it.
    const isExceeded = await this.#tallies
      .get(coveredPath)
      ?.isStillExceeded()
      .catch(() => false);
    if (!isExceeded) this.#tallies.delete(coveredPath);
    return isExceeded === true;
  }

  async #widenIfPossible(mirror: Mirror | undefined): Promise<Mirror | undefined> {
    if (!mirror || mirror.coveredPath === "" || (await this.#isPastLimits(""))) return mirror;
    await mirror.close();
    return mirror === this.mirror ? this.#buildMirror() : undefined;
  }

  /** If a mirror of the working directory alone is still possible, the next command builds that. */
  #getTooLargeStatus({ coveredPath }: Mirror): MirrorStatus {
    if (coveredPath !== this.#workspace.workingPath) return { kind: "idle" };
    return { kind: "off", reason: { code: "workspaceTooLarge", limits: this.#limits.tracked } };
  }

  async #discard(mirror: Mirror, status: MirrorStatus): Promise<void> {
    if (mirror !== this.mirror) return;
    this.#setStatus(status);
    await this.close(false);
  }

  #reportProgress({ isBuilt, coveredPath, isWatching }: Mirror, progress: MirrorProgress | undefined): void {
    if (progress && performance.now() - this.#lastProgressMs < PROGRESS_INTERVAL_MS) return;
    this.#lastProgressMs = performance.now();
    this.#setStatus(isBuilt ? { kind: "active", coveredPath, isWatching, progress } : { kind: "building", progress });
  }

  #setStatus(status: MirrorStatus): void {
    if (this.#offCode === "closed" || isDeepStrictEqual(status, this.status)) return;
    const { debugLog } = this.#workspace.store;
    if (status.kind !== this.status.kind) debugLog.write("mirrorStatus", status);
    this.status = status;
    try {
      this.#options.onStatusChange(status);
    } catch (error) {
      // An SDK host can dispose of its session during a build, after which the listener's UI throws.
      debugLog.write("mirrorStatusListenerFailed", { error });
    }
  }
}
