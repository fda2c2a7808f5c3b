import type { CoverageGap } from './coverage.ts';

interface GapDefinition {
  title: string;
  /**
   * Whether the gap makes coverage incomplete. `if-required` marks an endpoint without an accepted baseline: it does
   * only if the endpoint had one before, was selected by id or is in a CI diff.
   */
  incomplete: boolean | 'if-required';
  nextStep: string;
}

const defineGap = (incomplete: GapDefinition['incomplete'], title: string, nextStep = ''): GapDefinition => ({
  title,
  incomplete,
  nextStep,
});

/** The causes of coverage gaps. The codes are public and stored: add new ones, and never rename one. */
export const GAP_CODES = {
  excluded: defineGap(false, 'Excluded by the owner'),
  disallowed: defineGap(false, 'Forbidden by the app’s settings'),
  'check-disabled': defineGap(false, 'Check disabled'),
  'low-priority': defineGap(false, 'Not among the riskiest endpoints', 'Run with scanLevel "full" to test it'),
  'not-in-diff': defineGap(false, 'Not affected by the change'),
  'write-not-allowed': defineGap(false, 'Write not allowed in this environment', 'Test it on a disposable copy'),
  'unsafe-action': defineGap(false, 'Unsafe action', "List it in the app's allowedActions to have it tested"),
  'out-of-scope': defineGap(false, 'Outside the verified origins', 'Add its domain to the app to have it tested'),
  'partly-tested': defineGap(false, 'Tested in part'),
  'same-handler': defineGap(false, 'Screened, and tested in depth at another URL'),
  'invalid-url': defineGap(false, 'Invalid URL', 'Correct or delete the endpoint'),
  'schema-operation-skipped': defineGap(false, 'Schema operation not imported', 'Correct it, or add the endpoint'),
  'graphql-schema-missing': defineGap(false, 'No GraphQL schema', 'Import it to have every operation tested'),
  'websocket-not-tested': defineGap(false, 'WebSocket not tested', 'Test it with another tool'),
  'source-not-analysed': defineGap(false, 'Source not analysed'),
  'dependencies-not-checked': defineGap(false, 'Dependencies not checked'),

  'route-not-found': defineGap('if-required', 'Route not found', 'Deploy it, or delete or exclude the endpoint'),
  'resource-not-found': defineGap('if-required', 'Resource not found', 'Import an example with an existing id'),
  'request-rejected': defineGap('if-required', 'Request rejected', 'Import a HAR file or schema with a valid request'),
  forbidden: defineGap('if-required', 'No role is authorized', 'Add credentials for a role that may use it'),
  'sign-in-required': defineGap('if-required', 'Sign-in required', 'Add credentials for a role that may use it'),
  'generic-response': defineGap('if-required', 'Catch-all or empty response', 'Check that the route is deployed'),

  'few-baselines': defineGap(true, 'Most endpoints rejected every request', 'Resolve or exclude those listed'),
  'environment-not-set': defineGap(true, 'Environment not set', 'Set it to production, staging or disposable'),
  'app-not-testable': defineGap(true, 'App could not be tested'),
  'application-unavailable': defineGap(true, 'Application unavailable', 'Run again when it is available'),
  'reference-mismatch': defineGap(true, 'Application or session failed during the run', 'Run again'),
  'sign-in-failed': defineGap(true, 'Credentials rejected', 'Check whether the role’s credentials have expired'),
  'csrf-token-rejected': defineGap(true, 'CSRF token missing or rejected', 'Run a discovery that reaches its form'),
  'rate-limited': defineGap(true, 'Rate limited', 'Lower requestsPerSecond, or exempt Assay from the limit'),
  'waf-blocked': defineGap(true, 'Blocked by a WAF', 'Add Assay to the firewall’s allowlist'),
  'server-error': defineGap(true, 'Server error', 'See the application’s log, or exclude the endpoint'),
  'connection-failed': defineGap(true, 'Connection failed', 'Check the network and the server, then run again'),
  timeout: defineGap(true, 'Request timed out', 'Run again, or exclude the endpoint'),
  'response-truncated': defineGap(true, 'Response too large', 'Test with less data, or exclude the endpoint'),
  'origin-required': defineGap(true, 'Required origin out of scope', 'Verify it, or add it to supportOrigins'),
  'schema-unreadable': defineGap(true, 'Schema unreadable', 'Correct the schema or its URL'),
  'limit-reached': defineGap(true, 'Limit reached'),
  deadline: defineGap(true, 'Deadline reached', 'Resume the run, or raise maxDurationSeconds or requestsPerSecond'),
  'run-ended': defineGap(true, 'Run cancelled or failed', 'Resume the run, or run again'),
  'source-unavailable': defineGap(true, 'Source unavailable'),
  'objective-failed': defineGap(true, 'Model objective not finished'),
  error: defineGap(true, 'Error', 'Run again; the run’s log has the details'),
  /** Only migrated gaps have this code. They keep their stored `incomplete`. */
  unclassified: defineGap(true, 'Recorded by an earlier release'),
};
export type GapCode = keyof typeof GAP_CODES;

/** Returns a gap whose `reason` is `cause`, followed by the next step for `code`. */
export function createGap(item: string, code: GapCode, cause: string): CoverageGap {
  const { incomplete, nextStep } = GAP_CODES[code];
  const reason = nextStep ? `${cause.replace(/\.$/, '')}. ${nextStep}` : cause;
  return { item, code, cause, reason, incomplete: incomplete === true };
}

/** Whether the application responded to the endpoint's baseline request without accepting it. */
export const isBaselineGap = ({ code }: CoverageGap) => GAP_CODES[code].incomplete === 'if-required';

export interface GapGroup {
  code: GapCode;
  title: string;
  nextStep: string;
  incomplete: boolean;
  gaps: CoverageGap[];
}

/** Groups `gaps` by code: the incomplete groups first, then the larger ones. */
export function groupGaps(gaps: CoverageGap[]): GapGroup[] {
  return [...Map.groupBy(gaps, ({ code, incomplete }) => `${code} ${incomplete}`).values()]
    .map((group) => {
      const { code, incomplete } = group[0] as CoverageGap;
      // The CI client may be older than the service, and so not know the code.
      const { title, nextStep } = GAP_CODES[code] ?? defineGap(incomplete, 'Not tested');
      return { code, title, nextStep, incomplete, gaps: group };
    })
    .sort((a, b) => Number(b.incomplete) - Number(a.incomplete) || b.gaps.length - a.gaps.length);
}
