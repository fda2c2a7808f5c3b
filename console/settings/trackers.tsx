import { NativeSelect, PasswordInput, Stack, Text, Textarea, TextInput } from '@mantine/core';
import { useForm } from '@mantine/form';
import { Pencil, Plus, Ticket, Trash2 } from 'lucide-react';
import { SEVERITIES, type Severity } from '../../contracts/common.ts';
import { type NewTracker, TrackerProvider, type TrackerView, trackerRoutes } from '../../contracts/rest/trackers.ts';
import { TRACKERS } from '../../contracts/trackers.ts';
import { formatCount } from '../../lib/format-count.ts';
import { useApi, useApiQuery } from '../client/hooks.ts';
import {
  ActionButton,
  ActionForm,
  buildOneTimeSecretStep,
  DialogButton,
  DoneButton,
  RowActions,
} from '../ui/actions.tsx';
import { formatLabel, toSelectOptions } from '../ui/format.ts';
import { EmptyState, Panel, QueryBoundary } from '../ui/layout.tsx';
import { DataTable } from '../ui/table.tsx';
import { CopyableText, SecondaryText, StatusBadge } from '../ui/text.tsx';

const formatTicketRule = (severity: Severity | null) =>
  severity ? `${formatLabel(severity)} and above` : 'Manually only';
const TICKET_RULE_OPTIONS = [null, ...SEVERITIES].map((severity) => ({
  value: severity ?? '',
  label: formatTicketRule(severity),
}));

function ConnectTrackerForm() {
  const api = useApi();
  const form = useForm({
    initialValues: {
      provider: 'jira' as TrackerProvider,
      baseUrls: Object.fromEntries(TrackerProvider.options.map((provider) => [provider, ''])),
      project: '',
      email: '',
      issueType: 'Task',
      token: '',
      minSeverity: '' as Severity | '',
      caCertificate: '',
    },
  });
  const { provider, baseUrls, project, email, issueType, token, minSeverity, caCertificate } = form.values;
  const { displayName, projectField, baseUrlField, hasAccountSettings, generatesWebhookSecret } = TRACKERS[provider];
  const hasCustomUrl = baseUrlField?.required || baseUrls[provider];
  async function handleSubmit() {
    const commonFields = {
      project,
      token,
      minSeverity: minSeverity || null,
      caCertificate: (hasCustomUrl && caCertificate) || undefined,
    };
    const accountSettings = hasAccountSettings && { email, issueType };
    const body = {
      ...commonFields,
      ...accountSettings,
      provider,
      baseUrl: baseUrls[provider] || undefined,
    } as NewTracker;
    const { hookUrl, hookSecret } = await api(trackerRoutes.create, { body });
    const title = `Add a webhook in ${formatLabel(provider)}`;
    if (!generatesWebhookSecret)
      return buildOneTimeSecretStep(
        title,
        { 'Webhook URL': hookUrl, 'Webhook secret': hookSecret },
        'With it, closing a ticket closes its issue.',
      );
    return {
      title,
      content: (
        <Stack>
          <Text>{displayName} makes its own signing secret: edit this tracker to enter it.</Text>
          <CopyableText label="Webhook URL" text={hookUrl} />
          <DoneButton />
        </Stack>
      ),
    };
  }
  return (
    <ActionForm label="Connect" onSubmit={handleSubmit}>
      <NativeSelect
        label="Tracker"
        data={toSelectOptions(TrackerProvider.options)}
        {...form.getInputProps('provider')}
      />
      {baseUrlField && <TextInput {...baseUrlField} {...form.getInputProps(`baseUrls.${provider}`)} />}
      <TextInput {...projectField} required {...form.getInputProps('project')} />
      {hasAccountSettings && (
        <>
          <TextInput label="Issue type" required {...form.getInputProps('issueType')} />
          <TextInput label="Account email" type="email" required {...form.getInputProps('email')} />
        </>
      )}
      <PasswordInput label="API token" autoComplete="new-password" required {...form.getInputProps('token')} />
      <NativeSelect label="Create tickets" data={TICKET_RULE_OPTIONS} {...form.getInputProps('minSeverity')} />
      {hasCustomUrl && (
        <Textarea
          label="Certificate authority"
          description="PEM, if the certificate is issued by a private CA"
          {...form.getInputProps('caCertificate')}
        />
      )}
    </ActionForm>
  );
}

function EditTrackerForm({ tracker }: { tracker: TrackerView }) {
  const api = useApi();
  const form = useForm({
    initialValues: {
      name: tracker.name,
      email: tracker.email ?? '',
      issueType: tracker.issueType ?? '',
      minSeverity: (tracker.minSeverity ?? '') as Severity | '',
      token: '',
      hookSecret: '',
    },
  });
  async function handleSubmit() {
    const { name, email, issueType, minSeverity, token, hookSecret } = form.values;
    const body = {
      name,
      // The server validates these fields against Jira, so they are sent only if edited.
      email: form.isDirty('email') ? email : undefined,
      issueType: form.isDirty('issueType') ? issueType : undefined,
      minSeverity: minSeverity || null,
      token: token || undefined,
      hookSecret: hookSecret || undefined,
    };
    await api(trackerRoutes.update, { params: { trackerId: tracker.id }, body });
  }
  const secretInputProps = { autoComplete: 'new-password', description: 'Leave it empty to keep the current one' };
  return (
    <ActionForm label="Save" onSubmit={handleSubmit}>
      <TextInput label="Name" required {...form.getInputProps('name')} />
      <NativeSelect label="Create tickets" data={TICKET_RULE_OPTIONS} {...form.getInputProps('minSeverity')} />
      {TRACKERS[tracker.provider].hasAccountSettings && (
        <>
          <TextInput label="Issue type" required {...form.getInputProps('issueType')} />
          <TextInput label="Account email" type="email" required {...form.getInputProps('email')} />
        </>
      )}
      <PasswordInput label="New API token" {...secretInputProps} {...form.getInputProps('token')} />
      <CopyableText label="Webhook URL" text={tracker.hookUrl} />
      <PasswordInput label="New webhook secret" {...secretInputProps} {...form.getInputProps('hookSecret')} />
    </ActionForm>
  );
}

export const TrackersPanel = () => (
  <Panel
    flush
    title="Issue trackers"
    description="Keep issues in sync with tickets in Jira, Linear, GitHub, Gitea or Forgejo."
    actions={
      <DialogButton size="xs" icon={Plus} label="Connect tracker" route={trackerRoutes.create}>
        <ConnectTrackerForm />
      </DialogButton>
    }
  >
    <QueryBoundary query={useApiQuery(trackerRoutes.list, {})}>
      {({ trackers }) => (
        <DataTable
          rows={trackers}
          empty={<EmptyState icon={Ticket} title="No trackers" />}
          columns={[
            {
              title: 'Tracker',
              cell: ({ name, provider, project, error, failedTickets }) => (
                <>
                  <Text fw={540}>{name}</Text>
                  <SecondaryText>
                    {formatLabel(provider)} · {project}
                  </SecondaryText>
                  {error && <SecondaryText>{error}</SecondaryText>}
                  {failedTickets > 0 && (
                    <SecondaryText>{formatCount(failedTickets, 'ticket')} failed to sync</SecondaryText>
                  )}
                </>
              ),
            },
            { title: 'Creates tickets', desktopOnly: true, cell: ({ minSeverity }) => formatTicketRule(minSeverity) },
            {
              title: 'Status',
              fitContent: true,
              cell: ({ error, failedTickets }) => (
                <StatusBadge status={error || failedTickets ? 'failing' : 'active'} />
              ),
            },
            {
              cell: (tracker) => (
                <RowActions>
                  <DialogButton compact icon={Pencil} label="Edit tracker" route={trackerRoutes.update}>
                    <EditTrackerForm tracker={tracker} />
                  </DialogButton>
                  <ActionButton
                    compact
                    icon={Trash2}
                    label="Disconnect tracker"
                    route={trackerRoutes.remove}
                    input={{ params: { trackerId: tracker.id } }}
                    confirmMessage={`The tickets stay in ${tracker.name}, and are no longer synced with their issues.`}
                  />
                </RowActions>
              ),
            },
          ]}
        />
      )}
    </QueryBoundary>
  </Panel>
);
