import { Group, NativeSelect, Text } from '@mantine/core';
import { Archive, ArchiveRestore, BookOpen, Pencil, Plus } from 'lucide-react';
import { useState } from 'react';
import {
  KnowledgeCategory,
  type KnowledgeFilter,
  KnowledgeStatus,
  type KnowledgeView,
  knowledgeRoutes,
  type SuppressionMatcher,
} from '../../contracts/rest/knowledge.ts';
import { useApiQuery } from '../client/hooks.ts';
import { ActionButton, DialogButton, RowActions } from '../ui/actions.tsx';
import { formatLabel, toSelectOptions } from '../ui/format.ts';
import { EmptyState, PageLayout, Panel, QueryBoundary } from '../ui/layout.tsx';
import { DataTable } from '../ui/table.tsx';
import { RelativeTime, Tag } from '../ui/text.tsx';
import { KnowledgeEntryForm } from './form.tsx';

const describeMatcher = ({ name, cwes, checkIds, paths }: SuppressionMatcher) =>
  name === null
    ? `Suppresses ${[...cwes, ...checkIds].join(', ')} on ${paths.join(', ')}`
    : `Suppresses findings named “${name}”`;

const KnowledgeEntryCell = ({ entry }: { entry: KnowledgeView }) => (
  <>
    <Text fw={540}>{entry.title}</Text>
    <Text c="dimmed" className="prose">
      {entry.content}
    </Text>
    {entry.matcher && (
      <Text size="xs" fw={540} mt={4}>
        {describeMatcher(entry.matcher)}
      </Text>
    )}
    <Group gap={6} mt={6}>
      <Tag tone="blue">{formatLabel(entry.category)}</Tag>
      {entry.expiresAt && (
        <Tag tone={Date.parse(entry.expiresAt) > Date.now() ? 'gray' : 'red'}>
          {Date.parse(entry.expiresAt) > Date.now() ? 'Expires' : 'Expired'} {entry.expiresAt.slice(0, 10)}
        </Tag>
      )}
      {entry.tags.map((tag) => (
        <Tag key={tag}>{tag}</Tag>
      ))}
    </Group>
  </>
);

function KnowledgeEntryActions({ entry }: { entry: KnowledgeView }) {
  const params = { id: entry.id };
  return (
    <RowActions>
      <DialogButton compact icon={Pencil} label="Edit entry" route={knowledgeRoutes.update}>
        <KnowledgeEntryForm entry={entry} />
      </DialogButton>
      {entry.status === 'active' ? (
        <ActionButton
          compact
          icon={Archive}
          label="Archive"
          route={knowledgeRoutes.archive}
          input={{ params }}
          successMessage="Archived. You can make it active again."
        />
      ) : (
        <ActionButton
          compact
          icon={ArchiveRestore}
          label="Make active"
          route={knowledgeRoutes.update}
          input={{ params, body: { status: 'active' } }}
          successMessage="The entry is active"
        />
      )}
    </RowActions>
  );
}

export function KnowledgePage() {
  const [query, setQuery] = useState<KnowledgeFilter>({ status: 'active' });
  return (
    <PageLayout
      title="Knowledge"
      description="What pentests should know about your applications, and which findings to suppress."
      actions={
        <DialogButton variant="filled" icon={Plus} label="Add entry" route={knowledgeRoutes.create}>
          <KnowledgeEntryForm />
        </DialogButton>
      }
    >
      <Panel flush>
        <Group className="panel-head" gap="xs">
          <NativeSelect
            aria-label="Status"
            data={toSelectOptions(KnowledgeStatus.options)}
            onChange={({ target }) => setQuery({ ...query, status: KnowledgeStatus.parse(target.value) })}
          />
          <NativeSelect
            aria-label="Category"
            data={[{ value: '', label: 'Any category' }, ...toSelectOptions(KnowledgeCategory.options)]}
            onChange={({ target }) => setQuery({ ...query, category: KnowledgeCategory.safeParse(target.value).data })}
          />
        </Group>
        <QueryBoundary query={useApiQuery(knowledgeRoutes.list, { query }, { keepPrevious: true })}>
          {(entries) => (
            <DataTable
              rows={entries}
              empty={
                <EmptyState icon={BookOpen} title={`No ${query.status} entries`}>
                  A note tells the model how an app works. A false-positive pattern keeps a known non-issue from coming
                  back.
                </EmptyState>
              }
              columns={[
                { title: 'Entry', cell: (entry) => <KnowledgeEntryCell entry={entry} /> },
                {
                  title: 'Updated',
                  fitContent: true,
                  desktopOnly: true,
                  cell: (entry) => <RelativeTime time={entry.updatedAt} />,
                },
                { cell: (entry) => <KnowledgeEntryActions entry={entry} /> },
              ]}
            />
          )}
        </QueryBoundary>
      </Panel>
    </PageLayout>
  );
}
