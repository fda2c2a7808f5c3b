import { Box } from '@mantine/core';
import type { ReactNode } from 'react';
import { Timestamp } from '../../contracts/common.ts';
import type { AuditEntry } from '../../contracts/rest/audit.ts';
import { formatFieldName } from '../client/field-names.ts';
import { formatLabel } from './format.ts';
import type { TableColumn } from './table.tsx';
import { RelativeTime, SecondaryText, Tag } from './text.tsx';

const formatText = (text: string) =>
  Timestamp.safeParse(text).success
    ? new Date(text).toLocaleString('en', { dateStyle: 'medium', timeStyle: 'short' })
    : text;

const MAX_VALUE_LENGTH = 200;

function formatValue(value: unknown): string {
  const text = [value ?? []]
    .flat()
    .map((item) => (typeof item === 'string' ? formatText(item) : JSON.stringify(item)))
    .join(', ');
  return text.length > MAX_VALUE_LENGTH ? `${text.slice(0, MAX_VALUE_LENGTH)}…` : text || 'none';
}

/** A secret is recorded as the same masked value on both sides. */
function formatChange({ from, to }: { from: unknown; to: unknown }): string {
  const [oldText, newText] = [formatValue(from), formatValue(to)];
  if (from === null) return newText;
  return oldText === newText ? 'changed' : `${oldText} → ${newText}`;
}

/** Always shows the actor's kind, because anyone who creates a key chooses its name. */
export function AuditActor({ actor }: Pick<AuditEntry, 'actor'>) {
  const kindLabel = actor.kind === 'system' ? 'Assay' : formatLabel(actor.kind);
  const shortId = actor.kind === 'api-key' && actor.id?.slice(0, 8);
  return (
    <>
      <Tag>{shortId ? `${kindLabel} ${shortId}` : kindLabel}</Tag> <bdi>{actor.name}</bdi>
    </>
  );
}

/** Shown by the entry's time, its `original` and `assignee` details, and its headline. */
const HIDDEN_FIELDS = ['closedAt', 'duplicateOf', 'assigneeId', 'riskAcceptanceExpired'];

/** Formats an entry's `details` as text, omitting ids, which add nothing for the reader. */
function formatDetails({ changes, ...rest }: AuditEntry['details']): string {
  const changedFields = Object.entries((changes ?? {}) as Record<string, { from: unknown; to: unknown }>);
  return [
    ...changedFields.flatMap(([field, change]) =>
      HIDDEN_FIELDS.includes(field) ? [] : `${formatFieldName(field)}: ${formatChange(change)}`,
    ),
    ...Object.entries(rest).flatMap(([field, value]) =>
      /Ids?$/.test(field) || HIDDEN_FIELDS.includes(field) || value === null
        ? []
        : `${formatFieldName(field)}: ${formatValue(value)}`,
    ),
  ].join(' · ');
}

export const buildAuditColumns = (renderHeadline: (entry: AuditEntry) => ReactNode): TableColumn<AuditEntry>[] => [
  {
    title: 'Action',
    cell: (entry) => (
      <>
        <Box fw={540}>{renderHeadline(entry)}</Box>
        <SecondaryText>{formatDetails(entry.details)}</SecondaryText>
        <Box hiddenFrom="md">
          <SecondaryText>
            <AuditActor actor={entry.actor} /> · <RelativeTime time={entry.createdAt} />
          </SecondaryText>
        </Box>
      </>
    ),
  },
  { title: 'Actor', desktopOnly: true, cell: (entry) => <AuditActor actor={entry.actor} /> },
  { title: 'Time', fitContent: true, desktopOnly: true, cell: (entry) => <RelativeTime time={entry.createdAt} /> },
];
