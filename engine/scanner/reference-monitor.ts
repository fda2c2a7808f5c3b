import { setTimeout as delay } from 'node:timers/promises';
import { RequestNotSentError } from '../client/client.ts';
import { findReference, findReferenceMismatch, type Reference, type ReferenceContext } from './reference-requests.ts';

const FIRST_RETRY_DELAY_MS = 250;
const MAX_RETRY_DELAY_MS = 10_000;

interface Dependencies {
  context: ReferenceContext;
  /** Null for the public reference. */
  role: string | null;
  /** The origin's public monitor, which tells an unavailable application from a lost session. */
  publicMonitor?: { probe(): Promise<string | undefined> };
  /** Discards the role's session. Returns false if the role has a fixed token or headers. */
  discardSession(): boolean;
  getRecoveryTimeoutMs(): number;
  /** Called when the reference stops matching, and again when it matches once more. */
  onFault(cause: string): void;
  onRecovery(): void;
}

/** Returns the message of a `RequestNotSentError`, and rethrows any other error. */
function describeSendError(error: unknown): string {
  if (!(error instanceof RequestNotSentError)) throw error;
  return error.message;
}

const isBudgetError = (error: unknown) => error instanceof RequestNotSentError && error.code === 'budget';

/** Repeats the reference request of one role on one origin, and recovers when it stops matching. */
export function createReferenceMonitor({ context, role, publicMonitor, ...dependencies }: Dependencies) {
  let reference: Reference | undefined;
  let selection: Promise<void> | undefined;
  let pendingCheck: Promise<void> | undefined;
  let recovery: Promise<void> | undefined;
  /** Why the reference does not match, once the recovery has timed out. */
  let failure: string | undefined;
  let responseCount = 0;
  /** The number of responses that preceded the last check. */
  let checkedCount = 0;

  /** Returns how the reference differs now, or undefined if it matches. */
  async function probe(): Promise<string | undefined> {
    try {
      return reference && (await findReferenceMismatch(context, reference));
    } catch (error) {
      // An exhausted budget is a coverage gap of its own, and says nothing about the application.
      return isBudgetError(error) ? undefined : describeSendError(error);
    }
  }

  /** Replaces a reference whose page has changed or was removed, if another one proves that all is well. */
  async function replaceReference(): Promise<boolean> {
    const replacement = await findReference(context, role).catch((error) => void describeSendError(error));
    const isUsable = replacement?.isDistinctive || (reference?.problem && replacement && !replacement.problem);
    if (isUsable) reference = replacement;
    return Boolean(isUsable);
  }

  async function recover(firstMismatch: string) {
    const deadline = Date.now() + dependencies.getRecoveryTimeoutMs();
    let mismatch: string | undefined = firstMismatch;
    let hasSignedIn = false;
    for (let delayMs = FIRST_RETRY_DELAY_MS; mismatch; delayMs = Math.min(delayMs * 2, MAX_RETRY_DELAY_MS)) {
      const isOverdue = Date.now() >= deadline;
      const outage = publicMonitor ? await publicMonitor.probe() : mismatch;
      if (!outage && !hasSignedIn) {
        hasSignedIn = true;
        if (dependencies.discardSession() && !(await probe())) break;
      }
      if (await replaceReference()) break;
      if (isOverdue) {
        failure = outage
          ? `The application became unavailable: ${outage}`
          : `The session of the role ${role} is no longer accepted: ${mismatch}. Check the role’s credentials`;
        return;
      }
      await delay(Math.min(delayMs, Math.max(deadline - Date.now(), 0)));
      mismatch = await probe();
    }
    dependencies.onRecovery();
  }

  async function runCheck() {
    const coveredCount = responseCount;
    const mismatch = await probe();
    if (failure && !mismatch) {
      failure = undefined;
      dependencies.onRecovery();
    } else if (mismatch && !failure) {
      dependencies.onFault(mismatch);
      recovery = recover(mismatch);
      await recovery;
    }
    checkedCount = coveredCount;
  }

  /** Repeats the reference request, or joins the check in progress. */
  function check(): Promise<void> {
    pendingCheck ??= runCheck().finally(() => {
      pendingCheck = undefined;
    });
    return pendingCheck;
  }

  async function selectReference() {
    try {
      reference = await findReference(context, role);
      // The session may have ended before testing began.
      if (reference?.isUnrecognized && dependencies.discardSession()) reference = await findReference(context, role);
    } catch (error) {
      describeSendError(error);
      // The next request tries again, and reports the error itself if it persists.
      selection = undefined;
    }
  }

  return {
    probe,
    check,
    /** Resolves after a check that began after the response with `responseIndex`. */
    async checkAfter(responseIndex: number) {
      while (responseIndex >= checkedCount) await check();
    },
    getReference: () => reference,
    getFailure: () => failure,
    /** Resolves once the reference is selected and no recovery is in progress. */
    async waitUntilReady() {
      selection ??= selectReference();
      await selection;
      await recovery;
    },
    /** Makes the next request search for a reference again, if none was found. */
    retrySelection() {
      if (!reference) selection = undefined;
    },
    /** Counts a response that the next check has to cover, and returns its index. */
    countResponse: () => responseCount++,
    countUncheckedResponses: () => responseCount - checkedCount,
    isChecked: (responseIndex: number) => responseIndex < checkedCount,
  };
}

export type ReferenceMonitor = ReturnType<typeof createReferenceMonitor>;
