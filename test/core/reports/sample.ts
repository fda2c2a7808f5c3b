import { createGap } from '../../../contracts/gap-codes.ts';
import { getOwaspCategories } from '../../../contracts/owasp.ts';
import { Report } from '../../../contracts/report.ts';

const id = '0b0e7c0e-5a53-4a43-8d0b-6f6f0a1c2d3e';
const timestamp = '2026-03-02T09:30:00.000Z';
const origin = 'https://shop.example.com';
const buildStep = (name, path, role = null) => ({ name, role, method: 'GET', url: origin + path, headers: [] });

export const buildSampleIssue = (changes = {}) => ({
  id,
  issueLabel: 'VULN-1',
  name: 'SQL injection in the query parameter "product"',
  title: 'Bind the product id',
  severity: 'critical',
  status: 'open',
  description:
    'The value becomes part of an SQL statement, so an anonymous user can read any table that the application can.',
  checkId: 'sql-injection',
  cwe: 'CWE-89',
  cvss: { score: 9.8, vector: 'CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:H/A:H' },
  origin,
  endpoint: '/api/reviews/{id}',
  method: 'GET',
  parameter: 'product',
  poc: `# attack\ncurl -sS '${origin}/api/reviews/1?product=1%27'\n# control\ncurl -sS '${origin}/api/reviews/1?product=1%27%27'`,
  proof: {
    steps: [
      buildStep('attack', '/api/reviews/1?product=1%27'),
      buildStep('control', '/api/reviews/1?product=1%27%27', 'alice'),
    ],
    assertion: { kind: 'match' },
  },
  observations: [
    {
      step: 'attack',
      status: 500,
      excerpt: '{"error":"SQLITE_ERROR: unrecognized token"}',
      mark: 'unrecognized token',
    },
    { step: 'control', status: 200, excerpt: '{"reviews":[]}' },
  ],
  evidence: 'One quote gives a database error, and two quotes give none.',
  remediation: 'Pass the value as a bound parameter.',
  location: null,
  startLineNumber: null,
  endLineNumber: null,
  lineRange: null,
  branch: null,
  url: 'https://assay.example.com/issues/VULN-1',
  closedAt: null,
  closedDisposition: null,
  duplicateOf: null,
  introducedBy: null,
  userFlaggedFalsePositive: false,
  userFlaggedFalsePositiveReason: null,
  closedMethod: null,
  closedReason: null,
  closedComments: null,
  closedVia: null,
  riskAcceptedUntil: null,
  assigneeId: null,
  dueAt: null,
  dueAtOverridden: false,
  detectedSeverity: null,
  severityReason: null,
  workspaceId: id,
  pentestId: id,
  applicationId: id,
  endpointId: id,
  createdAt: timestamp,
  updatedAt: timestamp,
  ...changes,
});

const SAMPLE_WRITES = {
  accepted: 9,
  created: 3,
  removed: 2,
  leftBehind: [
    {
      request: `POST ${origin}/api/notes`,
      role: 'alice',
      ids: ['77'],
      url: `${origin}/api/notes/77`,
      marker: 'assay4f2a',
      reason: 'It has no delete route',
    },
  ],
  modified: [{ request: `POST ${origin}/motto`, url: `${origin}/about`, restored: true, reason: 'The motto changed' }],
};

export const buildSampleReport = ({ pentest = {}, coverage = {}, issues = [buildSampleIssue()], ...changes } = {}) =>
  Report.parse({
    generatedAt: timestamp,
    testing: 'automated',
    pentest: {
      id,
      label: 'PEN-7',
      status: 'completed',
      scanType: 'blackbox',
      scanLevel: 'full',
      applications: [{ id, name: 'Shop' }],
      scope: 'application',
      phase: null,
      progress: { requestsSent: 1204, requestsPerSecond: 0, estimatedSecondsLeft: null },
      resumedFrom: null,
      resumedBy: null,
      resumable: false,
      branch: null,
      startedAt: timestamp,
      completedAt: '2026-03-02T09:30:42.000Z',
      createdAt: timestamp,
      workspaceId: id,
      workspaceName: 'Example Ltd',
      errorMessage: null,
      issuesCount: 1,
      issuesFound: 1,
      suppressed: [],
      writes: SAMPLE_WRITES,
      modelUsage: null,
      reportReady: true,
      url: 'https://assay.example.com/pentests/PEN-7',
      coverage: {
        complete: true,
        tested: 14,
        total: 15,
        known: 15,
        notTested: [createGap('POST /logout', 'unsafe-action', 'It signs the user out')],
        ...coverage,
      },
      ...pentest,
    },
    applications: [
      { name: 'Shop', origins: [origin], environment: 'staging', roles: ['alice', 'bob'], partial: false },
    ],
    checks: [
      { id: 'sql-injection', title: 'SQL injection', cwe: 'CWE-89', ...getOwaspCategories('CWE-89'), endpointCount: 9 },
      { id: 'cors', title: 'CORS', cwe: 'CWE-942', ...getOwaspCategories('CWE-942'), endpointCount: null },
    ],
    issues,
    evidenceSources: {},
    current: { issues, retests: [] },
    requestsSent: 1204,
    leftBehind: SAMPLE_WRITES.leftBehind,
    ...changes,
  });
