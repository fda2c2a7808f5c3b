import type { PentestProgress } from '../contracts/rest/pentests.ts';
import { formatCount } from '../lib/format-count.ts';

function formatTimeLeft(seconds: number): string {
  const minutes = Math.round(seconds / 60);
  if (seconds < 60) return 'under 1 min left';
  return minutes < 60 ? `about ${minutes} min left` : `about ${Math.floor(minutes / 60)} h ${minutes % 60} min left`;
}

/** Returns a text such as `1,204 requests, 48/s, about 3 min left`, for the CLI and the console. */
export const describeProgress = ({ requestsSent, requestsPerSecond, estimatedSecondsLeft }: PentestProgress): string =>
  [
    formatCount(requestsSent, 'request'),
    ...(requestsPerSecond > 0
      ? [`${requestsPerSecond < 10 ? requestsPerSecond : Math.round(requestsPerSecond)}/s`]
      : []),
    ...(estimatedSecondsLeft === null ? [] : [formatTimeLeft(estimatedSecondsLeft)]),
  ].join(', ');
