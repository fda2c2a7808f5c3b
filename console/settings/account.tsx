import { Button, Group, PasswordInput, Text, TextInput } from '@mantine/core';
import { useForm } from '@mantine/form';
import { Bot, Plus, Trash2 } from 'lucide-react';
import { accountRoutes } from '../../contracts/rest/account.ts';
import { NewPasswordInput, startSso } from '../auth/card.tsx';
import {
  showErrorNotification,
  showNotification,
  useApi,
  useApiMutation,
  useApiQuery,
  useSession,
} from '../client/hooks.ts';
import { getCurrentPath } from '../client/navigation.ts';
import { ActionButton, ActionForm, DialogButton } from '../ui/actions.tsx';
import { formatLabel } from '../ui/format.ts';
import { EmptyState, Panel, QueryBoundary } from '../ui/layout.tsx';
import { DataTable } from '../ui/table.tsx';
import { DescriptionList, Mono, RelativeTime, SecondaryText } from '../ui/text.tsx';

function NameForm({
  label,
  initialName = '',
  onSave,
}: {
  label: string;
  initialName?: string;
  onSave: (name: string) => Promise<void>;
}) {
  const form = useForm({ initialValues: { name: initialName } });
  return (
    <ActionForm label={label} onSubmit={() => onSave(form.values.name)}>
      <TextInput label="Name" required data-autofocus {...form.getInputProps('name')} />
    </ActionForm>
  );
}

function PasswordForm() {
  const api = useApi();
  const form = useForm({ initialValues: { currentPassword: '', newPassword: '' } });
  async function handleSubmit() {
    await api(accountRoutes.changePassword, { body: form.values });
    showNotification('Your password is changed');
  }
  return (
    <ActionForm label="Change password" onSubmit={handleSubmit}>
      <Text c="dimmed">This signs you out everywhere else, and disconnects your assistants.</Text>
      <PasswordInput
        label="Current password"
        autoComplete="current-password"
        required
        data-autofocus
        {...form.getInputProps('currentPassword')}
      />
      <NewPasswordInput label="New password" {...form.getInputProps('newPassword')} />
    </ActionForm>
  );
}

const McpConnectionsPanel = () => (
  <Panel
    flush
    title="Assistants"
    description={
      <>
        Give an MCP client this URL: <Mono>{location.origin}/mcp</Mono>
      </>
    }
  >
    <QueryBoundary query={useApiQuery(accountRoutes.listConnections, {})}>
      {({ connections }) => (
        <DataTable
          rows={connections}
          empty={<EmptyState icon={Bot} title="No assistant is connected" />}
          columns={[
            {
              title: 'Assistant',
              cell: ({ clientName, workspace, canWrite }) => (
                <>
                  <Text fw={540}>{clientName}</Text>
                  <SecondaryText>
                    {workspace.name} · {canWrite ? 'read and write' : 'read-only'}
                  </SecondaryText>
                </>
              ),
            },
            {
              title: 'Connected',
              fitContent: true,
              cell: (connection) => <RelativeTime time={connection.createdAt} />,
            },
            {
              cell: ({ id, clientName }) => (
                <ActionButton
                  compact
                  icon={Trash2}
                  label="Disconnect"
                  route={accountRoutes.revokeConnection}
                  input={{ params: { connectionId: id } }}
                  confirmMessage={`${clientName} loses its access immediately.`}
                />
              ),
            },
          ]}
        />
      )}
    </QueryBoundary>
  </Panel>
);

export function AccountSettings() {
  const api = useApi();
  const {
    user,
    account: { sso, workspaces },
  } = useSession();
  const ssoMutation = useApiMutation(startSso, showErrorNotification);
  const renameUser = async (name: string) => void (await api(accountRoutes.update, { body: { name } }));
  const createWorkspace = async (name: string) =>
    location.assign(`/w/${(await api(accountRoutes.createWorkspace, { body: { name } })).slug}`);
  return (
    <>
      <Panel title="Profile">
        <DescriptionList items={{ Name: user.name, Email: user.email, 'Single sign-on': user.hasSso && 'Connected' }} />
        <Group gap="xs">
          <DialogButton label="Change name">
            <NameForm label="Save" initialName={user.name} onSave={renameUser} />
          </DialogButton>
          {user.hasPassword && (
            <DialogButton label="Change password">
              <PasswordForm />
            </DialogButton>
          )}
          {sso && !user.hasSso && (
            <Button
              variant="default"
              loading={ssoMutation.isPending}
              onClick={() => ssoMutation.mutate(getCurrentPath())}
            >
              Connect {sso.name}
            </Button>
          )}
        </Group>
      </Panel>
      <Panel
        flush
        title="Workspaces"
        actions={
          workspaces.some(({ role }) => role === 'owner') && (
            <DialogButton size="xs" icon={Plus} label="Create workspace">
              <NameForm label="Create" onSave={createWorkspace} />
            </DialogButton>
          )
        }
      >
        <DataTable
          rows={workspaces}
          columns={[
            {
              title: 'Workspace',
              cell: ({ slug, name }) => (
                <a className="row-link" href={`/w/${slug}`}>
                  {name}
                </a>
              ),
            },
            { title: 'Your role', fitContent: true, cell: ({ role }) => formatLabel(role) },
          ]}
        />
      </Panel>
      <McpConnectionsPanel />
    </>
  );
}
