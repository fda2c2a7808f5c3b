import { Checkbox, NativeSelect, NumberInput, PasswordInput, SimpleGrid, Textarea, TextInput } from '@mantine/core';
import { useForm } from '@mantine/form';
import { SEVERITIES, type Severity } from '../../contracts/common.ts';
import { EventName } from '../../contracts/events.ts';
import {
  CHANNEL_TYPE_NAMES,
  ChannelType,
  DEFAULT_CHANNEL_EVENTS,
  DEFAULT_SMTP_PORTS,
  type NotificationChannelView,
  notificationChannelRoutes,
} from '../../contracts/rest/notification-channels.ts';
import { useApi } from '../client/hooks.ts';
import { ActionForm } from '../ui/actions.tsx';
import { formatLabel } from '../ui/format.ts';

const EVENT_LABELS: Record<EventName, string> = {
  'issue.created': 'New issues',
  'issue.updated': 'Severity changes',
  'issue.status_changed': 'Status changes',
  'retest.completed': 'Retest results',
  'pentest.completed': 'Pentest results',
};
const URL_DESCRIPTIONS = {
  slack: 'The incoming webhook of a Slack app',
  teams: 'The webhook of a Teams workflow, such as "Send webhook alerts to a channel"',
};
const SECURITY_OPTIONS = [
  { value: 'starttls', label: 'STARTTLS' },
  { value: 'tls', label: 'TLS' },
  { value: 'none', label: 'None' },
];

export const formatMinSeverity = (severity: Severity | null) =>
  severity ? `${formatLabel(severity)} and above` : 'Everything, including clean runs';

/** Adds a channel, or edits `channel`. A secret that is left empty keeps its stored value. */
export function NotificationChannelForm({ channel }: { channel?: NotificationChannelView }) {
  const api = useApi();
  const form = useForm({
    initialValues: {
      type: channel?.type ?? 'slack',
      name: channel?.name ?? '',
      events: channel?.events ?? DEFAULT_CHANNEL_EVENTS,
      minSeverity: (channel?.minSeverity ?? '') as Severity | '',
      enabled: channel?.enabled ?? true,
      url: '',
      host: channel?.host ?? '',
      port: (channel?.port ?? '') as number | '',
      security: channel?.security ?? 'starttls',
      username: channel?.username ?? '',
      password: '',
      from: channel?.from ?? '',
      to: channel?.to?.join(', ') ?? '',
      caCertificate: channel?.caCertificate ?? '',
    },
  });
  const { type, security } = form.values;

  async function handleSubmit() {
    const { name, events, minSeverity, enabled, url, host, port, username, password, from, to } = form.values;
    const common = { name: name || undefined, events, minSeverity: minSeverity || null, enabled };
    const smtp = {
      ...{ host, port: port || DEFAULT_SMTP_PORTS[security], security, from },
      to: to.split(/[\s,;]+/).filter(Boolean),
      username: username || null,
      password: password || undefined,
      caCertificate: form.values.caCertificate || null,
    };
    if (channel) {
      const body = { ...common, ...(type === 'smtp' ? smtp : { url: url || undefined }) };
      await api(notificationChannelRoutes.update, { params: { channelId: channel.id }, body });
    } else {
      const body = type === 'smtp' ? { type, ...common, ...smtp } : { type, ...common, url };
      await api(notificationChannelRoutes.create, { body });
    }
  }

  const secretProps = {
    autoComplete: 'new-password',
    placeholder: channel && (type !== 'smtp' || channel.username) ? 'Unchanged' : undefined,
  };
  return (
    <ActionForm label={channel ? 'Save' : 'Add channel'} onSubmit={handleSubmit}>
      {!channel && (
        <NativeSelect
          label="Type"
          data={ChannelType.options.map((value) => ({ value, label: CHANNEL_TYPE_NAMES[value] }))}
          {...form.getInputProps('type')}
        />
      )}
      <TextInput label="Name" placeholder={CHANNEL_TYPE_NAMES[type]} {...form.getInputProps('name')} />
      {type === 'smtp' ? (
        <>
          <TextInput label="SMTP server" placeholder="smtp.example.com" required {...form.getInputProps('host')} />
          <SimpleGrid cols={2}>
            <NativeSelect label="Encryption" data={SECURITY_OPTIONS} {...form.getInputProps('security')} />
            <NumberInput
              label="Port"
              placeholder={String(DEFAULT_SMTP_PORTS[security])}
              allowDecimal={false}
              hideControls
              {...form.getInputProps('port')}
            />
            <TextInput label="Username" autoComplete="off" {...form.getInputProps('username')} />
            <PasswordInput label="Password" {...secretProps} {...form.getInputProps('password')} />
          </SimpleGrid>
          <TextInput label="Sender" type="email" required {...form.getInputProps('from')} />
          <TextInput label="Recipients" description="Separated by commas" required {...form.getInputProps('to')} />
          <Textarea
            label="Certificate authority"
            description="PEM, if the certificate is issued by a private CA"
            {...form.getInputProps('caCertificate')}
          />
        </>
      ) : (
        <PasswordInput
          label="Webhook URL"
          description={URL_DESCRIPTIONS[type]}
          required={!channel}
          {...secretProps}
          {...form.getInputProps('url')}
        />
      )}
      <Checkbox.Group label="Events" {...form.getInputProps('events')}>
        {EventName.options.map((event) => (
          <Checkbox key={event} value={event} label={EVENT_LABELS[event]} mt="xs" />
        ))}
      </Checkbox.Group>
      <NativeSelect
        label="Minimum severity"
        data={[null, ...SEVERITIES].map((severity) => ({ value: severity ?? '', label: formatMinSeverity(severity) }))}
        {...form.getInputProps('minSeverity')}
      />
      {channel && <Checkbox label="Enabled" {...form.getInputProps('enabled', { type: 'checkbox' })} />}
    </ActionForm>
  );
}
