import type { EventIssue } from '../../../contracts/events.ts';
import type { WorkspaceRef } from '../../../contracts/rest/workspaces.ts';
import { NOT_CLOSED } from '../../issues/transitions.ts';
import type { Core } from '../../platform/core.ts';
import { buildConsoleUrl } from '../../platform/links.ts';

const NIL_UUID = '00000000-0000-0000-0000-000000000000';

/** What a test event carries in a workspace that has no finding yet. */
export function buildSampleEventIssue(core: Core, workspace: WorkspaceRef): EventIssue {
  const now = new Date().toISOString();
  return {
    id: NIL_UUID,
    label: 'VULN-SAMPLE',
    title: 'Sample finding: SQL injection in the "q" parameter of GET /search',
    description: 'This is a sample that was sent to test a webhook endpoint. It is not a real finding.',
    severity: 'high',
    severityLevel: 3,
    status: 'open',
    cwe: ['CWE-89'],
    cvss: { score: 7.5, vector: 'CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:N/A:N' },
    repository: {
      id: NIL_UUID,
      source: 'GitHub',
      owner: 'example',
      name: 'shop',
      url: 'https://git.example.com/example/shop',
      defaultBranch: 'main',
    },
    location: 'src/search.js',
    startLine: 12,
    endLine: 14,
    branch: 'main',
    application: { id: NIL_UUID, name: 'Sample shop' },
    endpoint: { id: NIL_UUID, url: '/search' },
    introducedBy: null,
    pentestId: NIL_UUID,
    url: buildConsoleUrl(core, workspace, 'issues'),
    createdAt: now,
    updatedAt: now,
    ...NOT_CLOSED,
  };
}
