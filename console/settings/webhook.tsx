import { Group, Stack, Switch } from '@mantine/core';
import { Link, useNavigate, useParams } from '@tanstack/react-router';
import { Info, KeyRound, Pencil, RotateCw, Send, Trash2 } from 'lucide-react';
import { useState } from 'react';
import { type DeliveryRecord, type WebhookEndpointView, webhookRoutes } from '../../contracts/rest/webhooks.ts';
import { formatCount } from '../../lib/format-count.ts';
import { useApiQuery } from '../client/hooks.ts';
import { ActionButton, DialogButton, RowActions } from '../ui/actions.tsx';
import { EmptyState, PageLayout, Panel, QueryBoundary } from '../ui/layout.tsx';
import { DataTable } from '../ui/table.tsx';
import { CopyableText, DescriptionList, Mono, Notice, RelativeTime, SecondaryText, StatusBadge } from '../ui/text.tsx';
import { buildSigningSecretStep, WebhookForm, WebhookStatus } from './webhooks.tsx';

const REFETCH_INTERVAL_MS = 3000;
const MAX_DELIVERIES = 200;

function DeliveryAttemptDetails({
  endpointId,
  record,
  deadLettered,
}: {
  endpointId: string;
  record: DeliveryRecord;
  deadLettered: boolean;
}) {
  const query = useApiQuery(webhookRoutes.deliveries, {
    params: { endpointId },
    query: { limit: MAX_DELIVERIES, includePayload: true, deadLettered },
  });
  return (
    <Stack>
      <DescriptionList
        items={{
          Delivery: <Mono>{record.id}</Mono>,
          Attempt: record.attempt,
          'Response code': record.responseCode,
          Error: record.error,
          Duration: record.durationMs !== null && `${record.durationMs} ms`,
        }}
      />
      {record.responseBody && <CopyableText label="Response body" text={record.responseBody} />}
      <QueryBoundary query={query}>
        {({ deliveries }) => (
          <CopyableText
            label="Payload"
            text={JSON.stringify(deliveries.find(({ id }) => id === record.id)?.payload ?? null, null, 2)}
          />
        )}
      </QueryBoundary>
    </Stack>
  );
}

function DeliveriesPanel({ endpoint: { id: endpointId, enabled } }: { endpoint: WebhookEndpointView }) {
  const [deadLettered, setDeadLettered] = useState(false);
  const query = useApiQuery(
    webhookRoutes.deliveries,
    { params: { endpointId }, query: { limit: MAX_DELIVERIES, deadLettered } },
    { refetchIntervalMs: REFETCH_INTERVAL_MS, keepPrevious: true },
  );
  return (
    <Panel
      flush
      title="Deliveries"
      description={`Up to ${MAX_DELIVERIES} attempts, newest first.`}
      actions={
        <Switch
          label="Dead-lettered only"
          checked={deadLettered}
          onChange={({ target }) => setDeadLettered(target.checked)}
        />
      }
    >
      <QueryBoundary query={query}>
        {({ deliveries }) => (
          <DataTable
            rows={deliveries}
            getRowKey={({ id, attempt }) => `${id} ${attempt}`}
            empty={
              <EmptyState
                icon={Send}
                title={deadLettered ? 'No dead-lettered deliveries' : 'Nothing has been sent yet'}
              />
            }
            columns={[
              {
                title: 'Event',
                cell: ({ event, attempt, resentAs, createdAt }) => (
                  <>
                    <Mono>{event}</Mono>
                    <SecondaryText>
                      <RelativeTime time={createdAt} /> · attempt {attempt}
                      {resentAs && ' · resent'}
                    </SecondaryText>
                  </>
                ),
              },
              {
                title: 'Response',
                desktopOnly: true,
                cell: ({ responseCode, error }) => (responseCode ? `HTTP ${responseCode}` : (error ?? '–')),
              },
              {
                title: 'Status',
                fitContent: true,
                cell: (record) => <StatusBadge status={record.deadLettered ? 'dead-lettered' : record.status} />,
              },
              {
                cell: (record) => (
                  <RowActions>
                    {enabled && (record.deadLettered || record.status === 'success') && (
                      <ActionButton
                        compact
                        icon={RotateCw}
                        label="Resend"
                        route={webhookRoutes.resend}
                        input={{ params: { endpointId, deliveryId: record.id } }}
                        successMessage="Queued again"
                      />
                    )}
                    <DialogButton compact icon={Info} label="Details" title={record.event}>
                      <DeliveryAttemptDetails {...{ endpointId, record, deadLettered }} />
                    </DialogButton>
                  </RowActions>
                ),
              },
            ]}
          />
        )}
      </QueryBoundary>
    </Panel>
  );
}

function WebhookDetails({ endpoint }: { endpoint: WebhookEndpointView }) {
  const navigate = useNavigate();
  const { enabled, health } = endpoint;
  const params = { endpointId: endpoint.id };
  return (
    <PageLayout
      title={endpoint.url}
      breadcrumb={
        <Link className="link" to="/settings/integrations">
          Integrations
        </Link>
      }
      description={
        <Group gap="4px 16px">
          <WebhookStatus endpoint={endpoint} />
          {endpoint.description}
        </Group>
      }
      actions={
        <>
          <ActionButton
            variant={enabled ? 'default' : 'filled'}
            label={enabled ? 'Disable' : 'Enable'}
            route={webhookRoutes.update}
            input={{ params, body: { enabled: !enabled } }}
            confirmMessage={enabled ? 'Events that happen while it is disabled are never sent.' : undefined}
          />
          {enabled && (
            <ActionButton
              variant="filled"
              icon={Send}
              label="Send test event"
              route={webhookRoutes.test}
              input={{ params }}
              successMessage="A test event is queued"
            />
          )}
        </>
      }
    >
      {health.consecutiveFailures > 0 && (
        <Notice tone="yellow" title={`${formatCount(health.consecutiveFailures, 'attempt')} in a row failed`}>
          {enabled
            ? 'At 20, the webhook is disabled.'
            : 'Enable it once the receiver works again, then resend the dead-lettered deliveries.'}
        </Notice>
      )}
      <div className="columns">
        <DeliveriesPanel endpoint={endpoint} />
        <Panel
          title="Settings"
          actions={
            <DialogButton size="xs" icon={Pencil} label="Edit" title="Edit webhook" route={webhookRoutes.update}>
              <WebhookForm endpoint={endpoint} />
            </DialogButton>
          }
        >
          <DescriptionList
            items={{
              Events: endpoint.events.map((event) => (
                <div key={event}>
                  <Mono>{event}</Mono>
                </div>
              )),
              Added: <RelativeTime time={endpoint.createdAt} />,
            }}
          />
          <ActionButton
            icon={KeyRound}
            label="Rotate secret"
            route={webhookRoutes.rotateSecret}
            input={{ params }}
            getNextStep={buildSigningSecretStep}
            confirmMessage="Deliveries are signed with both the current and the new secret for 24 hours, then with the new one only."
          />
          <ActionButton
            icon={Trash2}
            label="Delete webhook"
            route={webhookRoutes.remove}
            input={{ params }}
            onDone={() => navigate({ to: '/settings/integrations' })}
            confirmMessage="The webhook and its delivery log are deleted."
          />
        </Panel>
      </div>
    </PageLayout>
  );
}

export function WebhookPage() {
  const params = useParams({ from: '/webhooks/$endpointId' });
  return (
    <QueryBoundary query={useApiQuery(webhookRoutes.get, { params }, { refetchIntervalMs: REFETCH_INTERVAL_MS })}>
      {({ endpoint }) => <WebhookDetails endpoint={endpoint} />}
    </QueryBoundary>
  );
}
