import { Checkbox, TextInput } from '@mantine/core';
import { useForm } from '@mantine/form';
import { Link } from '@tanstack/react-router';
import { Plus, Webhook } from 'lucide-react';
import { EventName } from '../../contracts/events.ts';
import { type WebhookEndpointView, webhookRoutes } from '../../contracts/rest/webhooks.ts';
import { formatCount } from '../../lib/format-count.ts';
import { useApi, useApiQuery } from '../client/hooks.ts';
import { ActionForm, buildOneTimeSecretStep, DialogButton } from '../ui/actions.tsx';
import { EmptyState, Panel, QueryBoundary } from '../ui/layout.tsx';
import { DataTable } from '../ui/table.tsx';
import { Mono, RelativeTime, SecondaryText, StatusBadge } from '../ui/text.tsx';

export const buildSigningSecretStep = ({ secret }: { secret: string }) =>
  buildOneTimeSecretStep('Signing secret', { Secret: secret }, 'Your receiver checks X-Service-Signature with it.');

export function WebhookForm({ endpoint }: { endpoint?: WebhookEndpointView }) {
  const api = useApi();
  const form = useForm({
    initialValues: {
      url: endpoint?.url ?? '',
      description: endpoint?.description ?? '',
      events: endpoint?.events ?? EventName.options,
    },
  });
  async function handleSubmit() {
    const body = { ...form.values, description: form.values.description || null };
    if (!endpoint) return buildSigningSecretStep(await api(webhookRoutes.create, { body }));
    await api(webhookRoutes.update, { params: { endpointId: endpoint.id }, body });
  }
  return (
    <ActionForm label={endpoint ? 'Save' : 'Add webhook'} onSubmit={handleSubmit}>
      <TextInput
        label="URL"
        placeholder="https://hooks.example.com/assay"
        required
        data-autofocus
        {...form.getInputProps('url')}
      />
      <TextInput label="Description" {...form.getInputProps('description')} />
      <Checkbox.Group label="Events" {...form.getInputProps('events')}>
        {EventName.options.map((event) => (
          <Checkbox key={event} value={event} label={<Mono>{event}</Mono>} mt="xs" />
        ))}
      </Checkbox.Group>
    </ActionForm>
  );
}

export const WebhookStatus = ({ endpoint: { enabled, health } }: { endpoint: WebhookEndpointView }) => (
  <StatusBadge status={enabled ? (health.consecutiveFailures ? 'failing' : 'enabled') : 'disabled'} />
);

export const WebhooksPanel = () => (
  <Panel
    flush
    title="Webhooks"
    description="Signed events, posted to your own HTTPS endpoint."
    actions={
      <DialogButton size="xs" icon={Plus} label="Add webhook" route={webhookRoutes.create}>
        <WebhookForm />
      </DialogButton>
    }
  >
    <QueryBoundary query={useApiQuery(webhookRoutes.list, {})}>
      {({ endpoints }) => (
        <DataTable
          rows={endpoints}
          empty={<EmptyState icon={Webhook} title="No webhooks" />}
          columns={[
            {
              title: 'URL',
              cell: ({ id, url, description, events }) => (
                <>
                  <Link className="row-link" to="/webhooks/$endpointId" params={{ endpointId: id }}>
                    {url}
                  </Link>
                  <SecondaryText>
                    {description && `${description} · `}
                    {formatCount(events.length, 'event')}
                  </SecondaryText>
                </>
              ),
            },
            {
              title: 'Last attempt',
              fitContent: true,
              desktopOnly: true,
              cell: ({ health }) => <RelativeTime time={health.lastAttemptAt} fallback="Never" />,
            },
            { title: 'Status', fitContent: true, cell: (endpoint) => <WebhookStatus endpoint={endpoint} /> },
          ]}
        />
      )}
    </QueryBoundary>
  </Panel>
);
