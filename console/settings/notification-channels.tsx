import { Box, Stack, Text } from '@mantine/core';
import { BellRing, History, Pencil, Plus, Send, Trash2 } from 'lucide-react';
import {
  CHANNEL_TYPE_NAMES,
  type NotificationChannelView,
  notificationChannelRoutes,
} from '../../contracts/rest/notification-channels.ts';
import { useApiQuery } from '../client/hooks.ts';
import { ActionButton, DialogButton, DoneButton, RowActions, useDialog } from '../ui/actions.tsx';
import { EmptyState, Panel, QueryBoundary } from '../ui/layout.tsx';
import { DataTable } from '../ui/table.tsx';
import { RelativeTime, SecondaryText, StatusBadge } from '../ui/text.tsx';
import { formatMinSeverity, NotificationChannelForm } from './notification-channel-form.tsx';

const RECENT_MESSAGES_TITLE = 'Recent messages';

function ChannelDeliveries({ channelId }: { channelId: string }) {
  const query = useApiQuery(
    notificationChannelRoutes.deliveries,
    { params: { channelId }, query: { limit: 10 } },
    { pollWhile: ({ deliveries }) => deliveries.some(({ status }) => status === 'pending') },
  );
  return (
    <Stack>
      <QueryBoundary query={query}>
        {({ deliveries }) => (
          <DataTable
            rows={deliveries}
            empty={<EmptyState icon={Send} title="No messages yet" />}
            columns={[
              {
                title: 'Message',
                cell: ({ title, createdAt, error }) => (
                  <>
                    <Text fw={540}>{title}</Text>
                    <SecondaryText>
                      <RelativeTime time={createdAt} />
                      {error && ` · ${error}`}
                    </SecondaryText>
                  </>
                ),
              },
              {
                title: 'Status',
                fitContent: true,
                cell: ({ status }) => <StatusBadge status={status === 'dead-lettered' ? 'failed' : status} />,
              },
            ]}
          />
        )}
      </QueryBoundary>
      <DoneButton />
    </Stack>
  );
}

function ChannelActions({ channel }: { channel: NotificationChannelView }) {
  const dialog = useDialog();
  const input = { params: { channelId: channel.id } };
  const deliveries = <ChannelDeliveries channelId={channel.id} />;
  return (
    <RowActions>
      <ActionButton
        compact
        icon={Send}
        label="Send test message"
        route={notificationChannelRoutes.test}
        input={input}
        onDone={() => dialog.open(RECENT_MESSAGES_TITLE, deliveries)}
      />
      <DialogButton compact icon={History} label={RECENT_MESSAGES_TITLE}>
        {deliveries}
      </DialogButton>
      <DialogButton compact icon={Pencil} label="Edit channel" route={notificationChannelRoutes.update}>
        <NotificationChannelForm channel={channel} />
      </DialogButton>
      <ActionButton
        compact
        icon={Trash2}
        label="Delete channel"
        route={notificationChannelRoutes.remove}
        input={input}
        confirmMessage={`${channel.name} will receive no more messages.`}
      />
    </RowActions>
  );
}

const ChannelStatus = ({ channel: { enabled, lastError } }: { channel: NotificationChannelView }) => (
  <StatusBadge status={enabled ? (lastError ? 'failing' : 'enabled') : 'disabled'} />
);

export const NotificationChannelsPanel = () => (
  <Panel
    flush
    title="Notification channels"
    description="Findings and pentest results in Slack, Teams or email."
    actions={
      <DialogButton size="xs" icon={Plus} label="Add channel" route={notificationChannelRoutes.create}>
        <NotificationChannelForm />
      </DialogButton>
    }
  >
    <QueryBoundary query={useApiQuery(notificationChannelRoutes.list, {})}>
      {({ channels }) => (
        <DataTable
          rows={channels}
          empty={<EmptyState icon={BellRing} title="No channels" />}
          columns={[
            {
              title: 'Channel',
              cell: (channel) => (
                <>
                  <Text fw={540}>{channel.name}</Text>
                  <SecondaryText>
                    {CHANNEL_TYPE_NAMES[channel.type]} · {channel.to?.join(', ') ?? channel.host}
                  </SecondaryText>
                  {channel.lastError && <SecondaryText>{channel.lastError}</SecondaryText>}
                  <Box hiddenFrom="md">
                    <ChannelStatus channel={channel} />
                  </Box>
                </>
              ),
            },
            { title: 'Sends', desktopOnly: true, cell: ({ minSeverity }) => formatMinSeverity(minSeverity) },
            {
              title: 'Status',
              fitContent: true,
              desktopOnly: true,
              cell: (channel) => <ChannelStatus channel={channel} />,
            },
            { cell: (channel) => <ChannelActions channel={channel} /> },
          ]}
        />
      )}
    </QueryBoundary>
  </Panel>
);
