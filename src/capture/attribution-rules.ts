// The rules that decide whose change each one is. docs/attribution.md states them for users.

import type { AmbiguityReason } from "../history/record.ts";
import { isDatabase } from "../history/version.ts";
import { getTimestampTickMs } from "../util/file-times.ts";
import type { Hash, WorkspacePath } from "../util/types.ts";
import { isFormattingOnly, isNamedInCommand } from "./evidence.ts";
import { isDatabaseCommand, isKnownToWrite } from "./known-writers.ts";
import type { ObservedChange } from "./observed-change.ts";
import { CLOCK_TICK_MS, type DeclaredTarget, isDuring, type TimeRange, type TrackedCall } from "./tool-call.ts";

export type Attribution =
  | { kind: "agent"; call?: TrackedCall }
  | { kind: "ambiguous"; reason: AmbiguityReason; call?: TrackedCall }
  | { kind: "external" };

/** What the rules know of one change besides the change itself. */
export interface ChangeFacts {
  /** From the baseline to the end of the batch. */
  batch: TimeRange;
  /** When the first call that can write the path started: after the baseline, by any time in an approval dialog. */
  firstStartMs: number;
  /** When the last such call ended. A parallel call can keep the batch open for much longer. */
  lastEndMs: number;
  /** When the change happened. For a file in a renamed directory, it is when the directory arrived. */
  timeMs: number;
  isRecovered: boolean;
  /** A time after the batch's end proves another author: the file's clock is ours, and no event preceded the end. */
  isLateChangeExternal: boolean;
  /** The finished calls that declared the path. */
  declarations: { call: TrackedCall; target: DeclaredTarget }[];
  /** The call that may write any path and ran at `timeMs`, or failing that, the last such call. */
  unboundedCall: TrackedCall | undefined;
  /** The command or tool that may have made the change, if no exact target explains it. */
  candidateCall: TrackedCall | undefined;
  isDuringUserCommand: boolean;
  isDuringPeerCommand: boolean;
  isBySubagent: boolean;
  isFromGit: boolean;
  /** Something else has written the path between the agent's calls of this run, or keeps appending to it. */
  hasActiveWriter: boolean;
  isInBurst(): boolean;
  isOperandOf(call: TrackedCall, path: WorkspacePath): boolean;
  /** The output of `call` says that it wrote the path. */
  isReportedBy(call: TrackedCall): boolean;
  readBlob(hash: Hash): Promise<Buffer | undefined>;
}

type AttributionRule = (
  change: ObservedChange,
  facts: ChangeFacts,
) => Attribution | undefined | Promise<Attribution | undefined>;

const SHORT_CALL_MS = 1000;
/** What a command does to a path that it names before it starts anything slow. */
const CALL_PROLOGUE_MS = 250;
/** How long after a call's end a result hook of another extension may still write for it. */
const CALL_EPILOGUE_MS = 250;
const EXTERNAL: Attribution = { kind: "external" };

/** The first rule that returns an attribution decides. */
export const ATTRIBUTION_RULES: AttributionRule[] = [
  attributeRecoveredChange,
  attributeVerifiedResult,
  attributeChangeBeforeStart,
  attributeChangeAfterEnd,
  attributeChangeDuringUserCommand,
  attributeDeclaredPath,
  attributeToolResultHook,
  attributeChangeOutsideScopes,
  attributeSubagentOrCheckout,
  attributeChangeDuringPeerCommand,
  attributeChangeAfterCall,
  attributeActiveWriter,
  attributeShortCall,
  attributeByEvidence,
];

function attributeRecoveredChange(_change: ObservedChange, { isRecovered }: ChangeFacts): Attribution | undefined {
  return isRecovered ? { kind: "ambiguous", reason: "recovered" } : undefined;
}

function attributeVerifiedResult({ verifiedCall }: ObservedChange): Attribution | undefined {
  return verifiedCall && { kind: "agent", call: verifiedCall };
}

/** The user saved the file after the baseline, while the call was waiting for approval. */
function attributeChangeBeforeStart(_change: ObservedChange, facts: ChangeFacts): Attribution | undefined {
  const waitForApproval = {
    startMs: facts.batch.startMs + CLOCK_TICK_MS,
    endMs: facts.firstStartMs - getTimestampTickMs(facts.timeMs),
  };
  return isDuring(facts.timeMs, waitForApproval) ? EXTERNAL : undefined;
}

/** The comparison after a batch overlaps with the model's time, so it can see a save from after the batch's end. */
function attributeChangeAfterEnd(change: ObservedChange, facts: ChangeFacts): Attribution | undefined {
  const { before, after, afterStats, observedCtimeMs, birthtimeMs } = change;
  const { batch, isLateChangeExternal } = facts;
  if ((afterStats?.ctimeMs ?? observedCtimeMs) <= batch.endMs) return undefined;
  const ambiguous = createLateAttribution(facts);
  // Any change in a directory moves its ctime, so a deletion has no time of its own.
  if (!afterStats) return facts.declarations.some(({ target }) => target.effect === "delete") ? undefined : ambiguous;
  const isNewDirectory = after.kind === "directory" && before.kind === "absent";
  if (isDuring(isNewDirectory ? birthtimeMs : afterStats.mtimeMs, batch)) return undefined;
  const mayAlsoBeEarlier = observedCtimeMs <= batch.endMs || isDuring(birthtimeMs, batch) || facts.declarations[0];
  return isLateChangeExternal && !mayAlsoBeEarlier ? EXTERNAL : ambiguous;
}

function attributeChangeDuringUserCommand(_change: ObservedChange, facts: ChangeFacts): Attribution | undefined {
  const call = facts.declarations[0]?.call ?? facts.unboundedCall;
  return call && facts.isDuringUserCommand ? { kind: "ambiguous", reason: "concurrentCommand", call } : undefined;
}

/** An inexact target, such as the directory of `git clean`, explains only the effect that it declares. */
function attributeDeclaredPath(change: ObservedChange, facts: ChangeFacts): Attribution | undefined {
  if (change.after.kind === "file" && isAfterCalls(facts)) return undefined;
  const declaration = facts.declarations.find(({ call, target }) => {
    if (change.deviatesFromCall && call.fileOperation) return false;
    if (target.effect === "delete" && target.isRecursive && change.after.kind !== "absent") return false;
    return target.isExact || (target.effect === "delete" && change.after.kind === "absent");
  });
  return declaration && { kind: "agent", call: declaration.call };
}

/** Another extension can rewrite a file in its `tool_result` handler, typically with a formatter. */
async function attributeToolResultHook(change: ObservedChange, facts: ChangeFacts): Promise<Attribution | undefined> {
  const call = change.deviatesFromCall;
  if (!call || facts.unboundedCall) return undefined;
  if (!change.isRemainder) return { kind: "ambiguous", reason: "unexpectedResult", call };
  // `write` replaces the whole file, so a remainder can only have come after it.
  const followedCall = call.fileOperation?.kind === "write" || change.observedCtimeMs > call.endMs;
  const isImmediate = change.observedCtimeMs - call.endMs < SHORT_CALL_MS;
  const isByHook = (followedCall && isImmediate) || (await isFormattingOnly(change, facts.readBlob));
  return isByHook ? { kind: "agent", call } : EXTERNAL;
}

function attributeChangeOutsideScopes(_change: ObservedChange, facts: ChangeFacts): Attribution | undefined {
  return facts.candidateCall ? undefined : EXTERNAL;
}

function attributeSubagentOrCheckout(_change: ObservedChange, facts: ChangeFacts): Attribution | undefined {
  return facts.isBySubagent || facts.isFromGit ? { kind: "agent", call: facts.candidateCall } : undefined;
}

function attributeChangeDuringPeerCommand(_change: ObservedChange, facts: ChangeFacts): Attribution | undefined {
  if (!facts.isDuringPeerCommand) return undefined;
  return { kind: "ambiguous", reason: "concurrentCommand", call: facts.candidateCall };
}

/** The call may have written the path too, before someone else did. */
function attributeChangeAfterCall(_change: ObservedChange, facts: ChangeFacts): Attribution | undefined {
  return isAfterCalls(facts) ? createLateAttribution(facts) : undefined;
}

function attributeActiveWriter({ path }: ObservedChange, facts: ChangeFacts): Attribution | undefined {
  const call = facts.candidateCall;
  if (!facts.hasActiveWriter || (call && isShortCall(call) && isNamedInCommand(call.command, path))) return undefined;
  return { kind: "ambiguous", reason: "activeWriter", call };
}

/** A remainder of `edit` can be a save from before the call, however short that was. */
function attributeShortCall({ deviatesFromCall }: ObservedChange, facts: ChangeFacts): Attribution | undefined {
  const call = facts.candidateCall;
  const mayPrecedeCall = deviatesFromCall && facts.firstStartMs - facts.batch.startMs > SHORT_CALL_MS;
  return call && isShortCall(call) && !mayPrecedeCall ? { kind: "agent", call } : undefined;
}

async function attributeByEvidence(change: ObservedChange, facts: ChangeFacts): Promise<Attribution> {
  const call = facts.candidateCall;
  const isExplained = call && (hasEvidence(change, call, facts) || (await isFormattingOnly(change, facts.readBlob)));
  return isExplained ? { kind: "agent", call } : { kind: "ambiguous", reason: "noEvidence", call };
}

function hasEvidence(change: ObservedChange, call: TrackedCall, facts: ChangeFacts): boolean {
  const { path, before, after } = change;
  const programs = call.scope.kind === "unknown" ? call.scope.programs : [];
  const isDatabaseChange = isDatabase(before) || isDatabase(after);
  return (
    facts.isInBurst() ||
    (isDatabaseChange && (isNamedInCommand(call.command, path) || programs.some(isDatabaseCommand))) ||
    (facts.timeMs - call.startMs < CALL_PROLOGUE_MS && isNamedInCommand(call.command, path)) ||
    [[], ...programs].some((argv) => isKnownToWrite(argv, path, facts.isOperandOf(call, path))) ||
    facts.isReportedBy(call)
  );
}

function isAfterCalls({ timeMs, lastEndMs, candidateCall }: ChangeFacts): boolean {
  return candidateCall !== undefined && timeMs > lastEndMs + CALL_EPILOGUE_MS;
}

/** A busy log is written after the end of nearly every command. Its reason keeps that from being an undo step. */
function createLateAttribution({ hasActiveWriter, declarations, candidateCall }: ChangeFacts): Attribution {
  const isBackgroundActivity = hasActiveWriter && !declarations.some(({ target }) => target.isExact);
  return { kind: "ambiguous", reason: isBackgroundActivity ? "activeWriter" : "atCommandEnd", call: candidateCall };
}

function isShortCall({ startMs, endMs }: TrackedCall): boolean {
  return endMs - startMs < SHORT_CALL_MS;
}
