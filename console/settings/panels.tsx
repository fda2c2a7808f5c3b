import { Group, Text } from '@mantine/core';
import { Bell, Check, ScrollText } from 'lucide-react';
import { useState } from 'react';
import { auditRoutes } from '../../contracts/rest/audit.ts';
import { creditRoutes } from '../../contracts/rest/credits.ts';
import { notificationRoutes } from '../../contracts/rest/notifications.ts';
import { formatCount } from '../../lib/format-count.ts';
import { useApiQuery } from '../client/hooks.ts';
import { sanitizeHttpUrl } from '../client/navigation.ts';
import { ActionButton } from '../ui/actions.tsx';
import { buildAuditColumns } from '../ui/audit.tsx';
import { formatLabel } from '../ui/format.ts';
import { EmptyState, Panel, QueryBoundary } from '../ui/layout.tsx';
import { DataTable, Pager } from '../ui/table.tsx';
import { Mono, RelativeTime, SecondaryText, Tag } from '../ui/text.tsx';

export const CreditsPanel = () => (
  <Panel title="Credits">
    <QueryBoundary query={useApiQuery(creditRoutes.get, {})}>
      {({ balance }) => (
        <div>
          <div className="stat-value">{balance === null ? 'Unmetered' : `${formatCount(balance, 'credit')} left`}</div>
          <Text c="dimmed" mt={4}>
            {balance === null
              ? 'This workspace can run any number of pentests.'
              : 'A pentest costs 1 credit, which is refunded if it is skipped or tests nothing.'}{' '}
            Your operator sets a balance with <Mono>assay credits</Mono>.
          </Text>
        </div>
      )}
    </QueryBoundary>
  </Panel>
);

export function NotificationsPanel() {
  const [offset, setOffset] = useState(0);
  const query = useApiQuery(notificationRoutes.list, { query: { offset } }, { keepPrevious: true });
  return (
    <Panel
      flush
      title="Notifications"
      actions={
        Boolean(query.data?.unreadCount) && (
          <ActionButton size="xs" label="Mark all as read" route={notificationRoutes.markAllRead} input={{}} />
        )
      }
    >
      <QueryBoundary query={query}>
        {(page) => (
          <>
            <DataTable
              rows={page.notifications}
              empty={
                <EmptyState icon={Bell} title="Nothing needs your attention">
                  Notifications appear here when something fails, such as a webhook that keeps failing.
                </EmptyState>
              }
              columns={[
                {
                  title: 'Notification',
                  cell: ({ title, body, link, readAt, createdAt }) => (
                    <>
                      <Group gap="xs">
                        {link ? (
                          <a className="row-link" href={sanitizeHttpUrl(link)}>
                            {title}
                          </a>
                        ) : (
                          <Text fw={540}>{title}</Text>
                        )}
                        {!readAt && <Tag tone="blue">New</Tag>}
                      </Group>
                      <Text c="dimmed">{body}</Text>
                      <SecondaryText>
                        <RelativeTime time={createdAt} />
                      </SecondaryText>
                    </>
                  ),
                },
                {
                  cell: ({ id, readAt }) =>
                    !readAt && (
                      <ActionButton
                        compact
                        icon={Check}
                        label="Mark as read"
                        route={notificationRoutes.markRead}
                        input={{ params: { notificationId: id } }}
                      />
                    ),
                },
              ]}
            />
            <Pager {...page} onChange={setOffset} />
          </>
        )}
      </QueryBoundary>
    </Panel>
  );
}

export function AuditLogPanel() {
  const [offset, setOffset] = useState(0);
  const query = useApiQuery(auditRoutes.list, { query: { limit: 50, offset } }, { keepPrevious: true });
  return (
    <Panel flush title="Audit log" description="Who changed what, newest first.">
      <QueryBoundary query={query}>
        {(page) => (
          <>
            <DataTable
              rows={page.entries}
              empty={<EmptyState icon={ScrollText} title="Nothing has been changed yet" />}
              columns={buildAuditColumns(({ action, subject }) =>
                [formatLabel(action), subject.name].filter(Boolean).join(': '),
              )}
            />
            <Pager {...page} onChange={setOffset} />
          </>
        )}
      </QueryBoundary>
    </Panel>
  );
}
