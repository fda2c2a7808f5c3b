import type { RequiredEndpoint } from '../application.ts';
import type { Tables } from '../diff/snapshot.ts';
import type { AccessLogEntry } from '../runtime/access-log.ts';

/** Creating and deleting a parent object takes a request or two; more than that indicates probes. */
const MIN_REQUEST_COUNT = 5;

export interface EndpointScore {
  name: string;
  requestCount: number;
  acceptedCount: number;
  isTested: boolean;
}

/** Decides from the application's access log, not from the scanner's report, which endpoints were tested. */
export function scoreEndpoints(required: RequiredEndpoint[], log: AccessLogEntry[], baseline: Tables): EndpointScore[] {
  return required.map(({ name, matches, isAccepted }) => {
    const requests = log.filter((request) => matches(request, baseline));
    const acceptedCount = requests.filter(isAccepted).length;
    const isTested = acceptedCount > 0 && requests.length >= MIN_REQUEST_COUNT;
    return { name, requestCount: requests.length, acceptedCount, isTested };
  });
}
