import { Checkbox, Group, Text, TextInput } from '@mantine/core';
import { useForm } from '@mantine/form';
import { KeyRound, Plus, Trash2, UserCheck } from 'lucide-react';
import { type ApiKeyView, apiKeyRoutes } from '../../contracts/rest/api-keys.ts';
import type { KeyScope } from '../../contracts/rest/route.ts';
import { useApi, useApiQuery, useSession } from '../client/hooks.ts';
import { ActionButton, ActionForm, buildOneTimeSecretStep, DialogButton, RowActions } from '../ui/actions.tsx';
import { EmptyState, Panel, QueryBoundary } from '../ui/layout.tsx';
import { DataTable } from '../ui/table.tsx';
import { Mono, RelativeTime, SecondaryText, Tag } from '../ui/text.tsx';

const SCOPE_DESCRIPTIONS: Record<KeyScope, string> = {
  read: 'Read pentests, issues and settings',
  write: 'Launch, triage and change settings',
  ci: 'Start and follow pentests from CI',
  'knowledge:read': 'Read the knowledge base',
};

function ApiKeyForm() {
  const api = useApi();
  const form = useForm({ initialValues: { name: '', scopes: Object.keys(SCOPE_DESCRIPTIONS) as KeyScope[] } });
  const handleSubmit = async () =>
    buildOneTimeSecretStep(
      'Your new API key',
      { 'API key': (await api(apiKeyRoutes.create, { body: form.values })).key },
      'Send it in the x-api-key header.',
    );
  return (
    <ActionForm label="Create key" onSubmit={handleSubmit}>
      <TextInput label="Name" placeholder="Deploy pipeline" required data-autofocus {...form.getInputProps('name')} />
      <Checkbox.Group label="Scopes" {...form.getInputProps('scopes')}>
        {Object.entries(SCOPE_DESCRIPTIONS).map(([scope, description]) => (
          <Checkbox key={scope} value={scope} label={scope} description={description} mt="xs" />
        ))}
      </Checkbox.Group>
    </ActionForm>
  );
}

function ApiKeySummary({ apiKey }: { apiKey: ApiKeyView }) {
  const { id, name, prefix, scopes, effectiveScopes, suspended, createdBy, adoptedBy, lastUsedAt } = apiKey;
  return (
    <>
      <Group gap="xs">
        <Text fw={540}>{name}</Text>
        {suspended && <Tag tone="red">Suspended</Tag>}
        {!suspended && effectiveScopes.length < scopes.length && <Tag tone="yellow">Limited by role</Tag>}
      </Group>
      <SecondaryText>
        <Mono>{prefix}…</Mono> · ID <Mono>{id.slice(0, 8)}</Mono> ·{' '}
        {(suspended ? scopes : effectiveScopes).join(', ') || 'no scopes'}
      </SecondaryText>
      <SecondaryText>
        Created by {createdBy?.email ?? 'the operator'}
        {adoptedBy && `, adopted by ${adoptedBy.email}`} ·{' '}
        {lastUsedAt ? (
          <>
            Last used <RelativeTime time={lastUsedAt} />
          </>
        ) : (
          'No recorded use'
        )}
      </SecondaryText>
    </>
  );
}

function ApiKeyActions({ apiKey: { id, name, suspended, createdBy, adoptedBy } }: { apiKey: ApiKeyView }) {
  const { user } = useSession();
  const keyUser = adoptedBy ?? createdBy;
  const input = { params: { keyId: id } };
  return (
    <RowActions>
      {keyUser && (suspended || keyUser.id !== user.id) && (
        <ActionButton
          compact
          icon={UserCheck}
          label="Adopt key"
          route={apiKeyRoutes.adopt}
          input={input}
          confirmMessage={`${name} will follow your role and membership. Anyone who has a copy, including ${keyUser.email}, can use it. If that is a risk, create a new key instead.`}
        />
      )}
      <ActionButton
        compact
        icon={Trash2}
        label="Revoke key"
        route={apiKeyRoutes.revoke}
        input={input}
        confirmMessage={`Clients that use ${name} lose access immediately.`}
      />
    </RowActions>
  );
}

export const ApiKeysPanel = () => (
  <Panel
    flush
    title="API Keys"
    description="For scripts and CI. A key is valid for this workspace only, never exceeds its creator's role, and is suspended when they leave."
    actions={
      <DialogButton size="xs" icon={Plus} label="Create API key" route={apiKeyRoutes.create}>
        <ApiKeyForm />
      </DialogButton>
    }
  >
    <QueryBoundary query={useApiQuery(apiKeyRoutes.list, {})}>
      {({ apiKeys }) => (
        <DataTable
          rows={apiKeys}
          empty={<EmptyState icon={KeyRound} title="No API keys" />}
          columns={[
            { title: 'Key', cell: (key) => <ApiKeySummary apiKey={key} /> },
            {
              title: 'Created',
              fitContent: true,
              desktopOnly: true,
              cell: (key) => <RelativeTime time={key.createdAt} />,
            },
            { cell: (key) => <ApiKeyActions apiKey={key} /> },
          ]}
        />
      )}
    </QueryBoundary>
  </Panel>
);
