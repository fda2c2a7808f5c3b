import { asyncLocalStorage } from '@temporalio/activity';
import { withSafeFailures } from '../../activities/failures.ts';
import { SourceFailure } from '../../contracts/repository.ts';
import { DnsLookupError } from '../../core/inventory/domains/verification.ts';

const databaseDown = new Error('connect ECONNREFUSED');

test.each([
  ['verifyDomains', 5, new DnsLookupError('No answer'), false],
  ['verifyDomains', 6, new DnsLookupError('No answer'), true],
  ['verifyDomains', 30, databaseDown, false],
  ['compareCommits', 6, new SourceFailure('The host is down', true), true],
  ['compareCommits', 30, databaseDown, false],
  ['reportToHost', 6, new SourceFailure('The host is down', true), false],
])('%s, at attempt %i, with %s: nonRetryable is %s', async (activityType, attempt, error, nonRetryable) => {
  const { step } = withSafeFailures({ step: () => Promise.reject(error) }, { error() {} });
  await expect(asyncLocalStorage.run({ info: { activityType, attempt } }, step)).rejects.toMatchObject({
    nonRetryable,
  });
});

test.each([
  [undefined, 1, undefined],
  [90, 1, 90_000],
  [60, 9, 256_000],
  [86_400, 1, 3_600_000],
])('a retryAfterSeconds of %s at attempt %i gives a nextRetryDelay of %s', async (seconds, attempt, nextRetryDelay) => {
  const error = new SourceFailure('Rate limit exceeded', true, seconds);
  const { step } = withSafeFailures({ step: () => Promise.reject(error) }, { error() {} });
  await expect(asyncLocalStorage.run({ info: { activityType: 'reportToHost', attempt } }, step)).rejects.toMatchObject({
    nonRetryable: false,
    nextRetryDelay,
  });
});
