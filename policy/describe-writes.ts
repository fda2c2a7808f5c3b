// The wording of the write plan and of a run's writes, shared by the reports, the CLI and the console.
import type { Modification } from '../contracts/resources.ts';
import type { WritePlan } from '../contracts/rest/endpoints.ts';
import type { LeftBehindResource, Writes } from '../contracts/writes.ts';
import { formatCount } from '../lib/format-count.ts';

type PlannedEndpoint = WritePlan['endpoints'][number];

export const DECISION_LABELS: Record<PlannedEndpoint['decision'], string> = {
  send: 'Sent',
  'own-resources-only': 'Sent to own records only',
  skip: 'Not sent',
};

/** Whether the endpoint needs no review, so that a summary of the write plan can omit it. */
export const isPlainRead = ({ effect, effectSetByOwner, decision }: PlannedEndpoint) =>
  effect === 'read' && !effectSetByOwner && decision === 'send';

export function summarizeWrites({ accepted, created, removed, leftBehind, modified }: Writes): string {
  if (accepted + created + modified.length === 0) return 'The application accepted no writes.';
  const restoredCount = modified.filter(({ restored }) => restored).length;
  return [
    `The application accepted ${formatCount(accepted, 'write')}.`,
    `Records: ${created} created, ${removed} removed, ${leftBehind.length} left behind.`,
    modified.length > 0
      ? `Changes to existing data: ${modified.length} detected, ${restoredCount} restored.`
      : 'No change to existing data was detected.',
  ].join(' ');
}

/** Returns how the record was created and how to find it. */
export const describeResourceSource = ({ request, role, ids, marker }: LeftBehindResource): string =>
  [
    request,
    role === null ? 'anonymous' : `as ${role}`,
    ...(ids.length > 0 ? [`id ${ids.join(', ')}`] : []),
    ...(marker ? [`marker ${marker}`] : []),
  ].join(', ');

function describeLeftBehindResource(resource: LeftBehindResource): string {
  const source = describeResourceSource(resource);
  return `Left behind: ${resource.url ? `${resource.url} (${source})` : source}: ${resource.reason}`;
}

const describeModification = ({ request, url, restored, reason }: Modification): string =>
  `Modified and ${restored ? 'restored' : 'not restored'}: ${url} (${request}): ${reason}`;

/** Returns one line for each modification, then one for each record that was left behind. */
export const listWriteDetails = ({ leftBehind, modified }: Writes): string[] => [
  ...modified.map(describeModification),
  ...leftBehind.map(describeLeftBehindResource),
];
