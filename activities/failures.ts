import { ApplicationFailure, CancelledFailure, Context } from '@temporalio/activity';
import type { Logger } from 'pino';
import { SourceFailure } from '../contracts/repository.ts';
import { SCOPE_REVOKED_FAILURE } from '../contracts/workflows.ts';
import { DnsLookupError } from '../core/inventory/domains/verification.ts';
import { ScopeRevokedError } from '../core/inventory/scope.ts';
import { ClientError } from '../core/platform/errors.ts';

type Activity = (...input: never[]) => Promise<unknown>;

const MAX_MESSAGE_LENGTH = 600;

/**
 * These activities retry through a long outage of Assay's own servers, but stop after `attempts` failures of an
 * external service.
 */
const EXTERNAL_SERVICE_RETRY = { activities: ['verifyDomains', 'verifyRetestTarget', 'compareCommits'], attempts: 6 };

const MAX_RETRY_DELAY_SECONDS = 3600;

/** `nextRetryDelay` replaces the retry policy's backoff, so the delay must still grow with `attempt`. */
function getRetryDelayMs(retryAfterSeconds: number, attempt: number): number {
  return Math.ceil(Math.min(Math.max(retryAfterSeconds, 2 ** (attempt - 1)), MAX_RETRY_DELAY_SECONDS)) * 1000;
}

/** Workflow history is stored unencrypted, so a failure contains only messages that are meant for users. */
function toSafeFailure(err: unknown, log: Logger): Error {
  if (err instanceof ApplicationFailure || err instanceof CancelledFailure) return err;
  const { activityType, attempt } = Context.current().info;
  const isLastAttempt =
    EXTERNAL_SERVICE_RETRY.activities.includes(activityType) && attempt >= EXTERNAL_SERVICE_RETRY.attempts;
  if (err instanceof ClientError || err instanceof DnsLookupError) {
    const message = err.message.slice(0, MAX_MESSAGE_LENGTH);
    return ApplicationFailure.create({
      type: err instanceof ScopeRevokedError ? SCOPE_REVOKED_FAILURE : err.name,
      message,
      nonRetryable: isLastAttempt || err instanceof ClientError,
    });
  }
  if (err instanceof SourceFailure) {
    return ApplicationFailure.create({
      type: err.name,
      message: err.message,
      nonRetryable: isLastAttempt || !err.transient,
      nextRetryDelay: err.retryAfterSeconds && getRetryDelayMs(err.retryAfterSeconds, attempt),
    });
  }
  log.error({ err }, 'Activity failed');
  return ApplicationFailure.create({
    type: 'Internal',
    message: `${activityType} failed; the worker's log has the cause`,
  });
}

/** The same activities, with every error turned into a safe failure that says whether a retry can help. */
export function withSafeFailures<ActivityMap extends Record<string, Activity>>(
  activities: ActivityMap,
  log: Logger,
): ActivityMap {
  const wrapActivity =
    (activity: Activity): Activity =>
    (...input) =>
      activity(...input).catch((error) => Promise.reject(toSafeFailure(error, log)));
  return Object.fromEntries(
    Object.entries(activities).map(([name, activity]) => [name, wrapActivity(activity)]),
  ) as ActivityMap;
}
