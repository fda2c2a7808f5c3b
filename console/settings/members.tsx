import { Radio, Text, TextInput } from '@mantine/core';
import { useForm } from '@mantine/form';
import { LogOut, Pencil, Plus, Trash2 } from 'lucide-react';
import { type Member, memberRoutes, type WorkspaceRole } from '../../contracts/rest/members.ts';
import { useApi, useApiQuery, useSession } from '../client/hooks.ts';
import { ActionButton, ActionForm, buildOneTimeSecretStep, DialogButton, RowActions } from '../ui/actions.tsx';
import { formatLabel } from '../ui/format.ts';
import { Panel, QueryBoundary } from '../ui/layout.tsx';
import { DataTable } from '../ui/table.tsx';
import { RelativeTime, SecondaryText } from '../ui/text.tsx';

const ROLE_DESCRIPTIONS: Record<WorkspaceRole, string> = {
  viewer: 'Reads everything',
  member: 'Also launches, triages and changes settings',
  owner: 'Also manages members, and deletes issues',
};

function MemberForm({ member }: { member?: Member }) {
  const api = useApi();
  const form = useForm({ initialValues: { email: '', role: member?.role ?? 'member' } });
  async function handleSubmit() {
    if (!member) {
      const { url } = await api(memberRoutes.invite, { body: form.values });
      return buildOneTimeSecretStep(
        'Send this link',
        { 'Invitation link': url },
        'Assay sends no mail. The link works once, within 7 days.',
      );
    }
    await api(memberRoutes.update, { params: { userId: member.userId }, body: { role: form.values.role } });
  }
  return (
    <ActionForm label={member ? 'Save' : 'Create invitation'} onSubmit={handleSubmit}>
      {!member && <TextInput label="Email" type="email" required data-autofocus {...form.getInputProps('email')} />}
      <Radio.Group label="Role" {...form.getInputProps('role')}>
        {Object.entries(ROLE_DESCRIPTIONS).map(([role, description]) => (
          <Radio key={role} value={role} label={formatLabel(role)} description={description} mt="xs" />
        ))}
      </Radio.Group>
    </ActionForm>
  );
}

function MemberActions({ member }: { member: Member }) {
  const { user, workspace } = useSession();
  const removeButtonProps = { compact: true, route: memberRoutes.remove, input: { params: { userId: member.userId } } };
  return (
    <RowActions>
      <DialogButton
        compact
        icon={Pencil}
        label="Change role"
        title={`Role of ${member.name}`}
        route={memberRoutes.update}
      >
        <MemberForm member={member} />
      </DialogButton>
      {member.userId === user.id ? (
        <ActionButton
          {...removeButtonProps}
          icon={LogOut}
          label="Leave workspace"
          onDone={() => location.assign('/')}
          confirmMessage={`You will need a new invitation to open ${workspace.name} again. Your API keys are suspended, unless an owner adopts them.`}
        />
      ) : (
        workspace.role === 'owner' && (
          <ActionButton
            {...removeButtonProps}
            icon={Trash2}
            label="Remove member"
            confirmMessage={`${member.name} and their assistants lose access immediately. Their API keys are suspended, unless an owner adopts them.`}
          />
        )
      )}
    </RowActions>
  );
}

export const MemberSettings = () => (
  <QueryBoundary query={useApiQuery(memberRoutes.list, {})}>
    {({ members, invitations }) => (
      <>
        <Panel
          flush
          title="Members"
          actions={
            <DialogButton size="xs" icon={Plus} label="Invite someone" route={memberRoutes.invite}>
              <MemberForm />
            </DialogButton>
          }
        >
          <DataTable
            rows={members}
            getRowKey={({ userId }) => userId}
            columns={[
              {
                title: 'Member',
                cell: ({ name, email }) => (
                  <>
                    <Text fw={540}>{name}</Text>
                    <SecondaryText>{email}</SecondaryText>
                  </>
                ),
              },
              { title: 'Role', fitContent: true, cell: ({ role }) => formatLabel(role) },
              {
                title: 'Joined',
                fitContent: true,
                desktopOnly: true,
                cell: (member) => <RelativeTime time={member.createdAt} />,
              },
              { cell: (member) => <MemberActions member={member} /> },
            ]}
          />
        </Panel>
        {invitations.length > 0 && (
          <Panel flush title="Pending invitations">
            <DataTable
              rows={invitations}
              columns={[
                { title: 'For', cell: ({ email }) => email ?? 'Anyone with the link' },
                { title: 'Role', fitContent: true, cell: ({ role }) => formatLabel(role) },
                {
                  title: 'Expires',
                  fitContent: true,
                  desktopOnly: true,
                  cell: (invitation) => <RelativeTime time={invitation.expiresAt} />,
                },
                {
                  cell: ({ id }) => (
                    <ActionButton
                      compact
                      icon={Trash2}
                      label="Revoke invitation"
                      route={memberRoutes.revokeInvitation}
                      input={{ params: { invitationId: id } }}
                      confirmMessage="Its link stops working."
                    />
                  ),
                },
              ]}
            />
          </Panel>
        )}
      </>
    )}
  </QueryBoundary>
);
