import { createUnprocessableError } from '../core/platform/errors.ts';
import { SandboxDeadlineError } from '../sandbox/index.ts';
import type { ActivityDependencies } from './dependencies.ts';
import { type ScanSession, type ScanSessionOptions, withScanSession } from './session.ts';

/** A session that records no findings or endpoints. Exceeding `timeoutSeconds` is a non-retryable error. */
export function withShortSession<Result>(
  deps: ActivityDependencies,
  { timeoutSeconds, ...options }: Omit<ScanSessionOptions, 'deadline' | 'handlers'> & { timeoutSeconds: number },
  work: (session: ScanSession) => Promise<Result>,
): Promise<Result> {
  const deadline = new Date(Date.now() + timeoutSeconds * 1000);
  return withScanSession(deps, { ...options, deadline, handlers: {} }, work).catch((error) => {
    throw error instanceof SandboxDeadlineError
      ? createUnprocessableError(`Run ${options.runId} exceeded its timeout of ${timeoutSeconds} s`)
      : error;
  });
}
