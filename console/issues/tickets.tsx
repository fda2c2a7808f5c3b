import { Box, Group, NativeSelect, Text, TextInput } from '@mantine/core';
import { useForm } from '@mantine/form';
import { RefreshCw, Unlink } from 'lucide-react';
import { type TrackerView, trackerRoutes } from '../../contracts/rest/trackers.ts';
import { useApi, useApiQuery } from '../client/hooks.ts';
import { ActionButton, ActionForm, DialogButton } from '../ui/actions.tsx';
import { formatLabel } from '../ui/format.ts';
import { Panel, QueryBoundary } from '../ui/layout.tsx';
import { ExternalLink, SecondaryText, StatusBadge } from '../ui/text.tsx';

function TicketForm({ issueId, trackers }: { issueId: string; trackers: TrackerView[] }) {
  const api = useApi();
  const form = useForm({ initialValues: { trackerId: trackers[0]?.id ?? '', key: '' } });
  const { trackerId, key } = form.values;
  async function handleSubmit() {
    await api(trackerRoutes.addTicket, { params: { issueId }, body: { trackerId, key: key.trim() || undefined } });
  }
  return (
    <ActionForm label={key.trim() ? 'Link ticket' : 'Create ticket'} onSubmit={handleSubmit}>
      <NativeSelect
        label="Tracker"
        data={trackers.map(({ id, name }) => ({ value: id, label: name }))}
        {...form.getInputProps('trackerId')}
      />
      <TextInput
        label="Existing ticket"
        placeholder="SEC-12"
        description="Leave it empty to create a new one"
        {...form.getInputProps('key')}
      />
    </ActionForm>
  );
}

/** Shown only in a workspace that has a tracker. */
export function TicketsPanel({ issueId }: { issueId: string }) {
  const trackers = useApiQuery(trackerRoutes.list, {}).data?.trackers ?? [];
  const query = useApiQuery(trackerRoutes.listTickets, trackers.length ? { params: { issueId } } : null, {
    pollWhile: ({ tickets }) => tickets.some(({ sync, error }) => sync === 'pending' && !error),
    refetchIntervalMs: 30_000,
  });
  if (!trackers.length) return null;
  return (
    <Panel
      title="Tickets"
      actions={
        <DialogButton size="xs" label="Add ticket" route={trackerRoutes.addTicket}>
          <TicketForm issueId={issueId} trackers={trackers} />
        </DialogButton>
      }
    >
      <QueryBoundary query={query}>
        {({ tickets }) =>
          !tickets.length ? (
            <Text c="dimmed">No ticket is linked.</Text>
          ) : (
            tickets.map(({ id: ticketId, provider, key, url, sync, error }) => (
              <Group key={ticketId} gap={4} wrap="nowrap">
                <Box flex={1} miw={0}>
                  <ExternalLink url={url}>
                    {formatLabel(provider)} {key}
                  </ExternalLink>
                  <SecondaryText>
                    <StatusBadge status={sync} /> {error}
                  </SecondaryText>
                </Box>
                <ActionButton
                  compact
                  icon={RefreshCw}
                  label="Sync now"
                  route={trackerRoutes.syncTicket}
                  input={{ params: { ticketId } }}
                />
                <ActionButton
                  compact
                  icon={Unlink}
                  label="Unlink ticket"
                  route={trackerRoutes.unlinkTicket}
                  input={{ params: { ticketId } }}
                  confirmMessage="The ticket stays in the tracker, and is no longer synced with this issue."
                />
              </Group>
            ))
          )
        }
      </QueryBoundary>
    </Panel>
  );
}
