import { Box, NativeSelect, NumberInput, SimpleGrid, Text, TextInput } from '@mantine/core';
import { useForm } from '@mantine/form';
import { CalendarClock, Pause, Pencil, Play, Plus, Trash2 } from 'lucide-react';
import { Frequency, type ScheduleView, scheduleRoutes } from '../../contracts/rest/schedules.ts';
import { toCurrentTimeZoneName } from '../../lib/time-zones.ts';
import { useAppOptions } from '../client/app-queries.ts';
import { useApi, useApiQuery } from '../client/hooks.ts';
import { ScanLevelRadioGroup } from '../pentests/launch.tsx';
import { PentestLink } from '../pentests/list.tsx';
import { ActionButton, ActionForm, DialogButton, RowActions } from '../ui/actions.tsx';
import { formatRelativeTime, toSelectOptions } from '../ui/format.ts';
import { EmptyState, PageLayout, Panel, QueryBoundary } from '../ui/layout.tsx';
import { DataTable } from '../ui/table.tsx';
import { RelativeTime, SecondaryText, StatusBadge } from '../ui/text.tsx';

const WEEKDAY_NAMES = ['Sunday', 'Monday', 'Tuesday', 'Wednesday', 'Thursday', 'Friday', 'Saturday'];

function formatRecurrence({ frequency, dayOfWeek, dayOfMonth, time, timeZone }: ScheduleView) {
  const day = {
    daily: 'Every day',
    weekly: `Every ${WEEKDAY_NAMES[dayOfWeek ?? 1]}`,
    monthly: `Day ${dayOfMonth} of every month`,
  }[frequency];
  return `${day} at ${time} (${timeZone})`;
}

const formatNextRun = (nextRunAt: string, timeZone: string) =>
  new Date(nextRunAt).toLocaleString('en', { timeZone, dateStyle: 'medium', timeStyle: 'short', hourCycle: 'h23' });

function NextRun({ schedule: { enabled, nextRunAt, timeZone } }: { schedule: ScheduleView }) {
  if (!enabled) return <StatusBadge status="paused" />;
  if (!nextRunAt) return '–';
  return (
    <>
      <time dateTime={nextRunAt}>{formatNextRun(nextRunAt, timeZone)}</time>
      <SecondaryText>
        {timeZone} · {formatRelativeTime(nextRunAt)}
      </SecondaryText>
    </>
  );
}

function ScheduleForm({ schedule }: { schedule?: ScheduleView }) {
  const api = useApi();
  const appOptions = useAppOptions('Every app');
  const form = useForm({
    initialValues: {
      name: schedule?.name ?? '',
      frequency: schedule?.frequency ?? 'weekly',
      time: schedule?.time ?? '02:00',
      timeZone: schedule?.timeZone ?? toCurrentTimeZoneName(Intl.DateTimeFormat().resolvedOptions().timeZone),
      dayOfWeek: schedule?.dayOfWeek ?? 1,
      dayOfMonth: schedule?.dayOfMonth ?? 1,
      applicationId: schedule?.applicationId ?? '',
      scanLevel: schedule?.scanLevel ?? 'full',
    },
  });
  const { values } = form;
  async function handleSubmit() {
    const body = {
      ...values,
      name: values.name.trim() || undefined,
      applicationId: values.applicationId || null,
      dayOfWeek: values.frequency === 'weekly' ? Number(values.dayOfWeek) : undefined,
      dayOfMonth: values.frequency === 'monthly' ? Number(values.dayOfMonth) : undefined,
    };
    await (schedule
      ? api(scheduleRoutes.update, { params: { scheduleId: schedule.id }, body })
      : api(scheduleRoutes.create, { body }));
  }
  return (
    <ActionForm label={schedule ? 'Save' : 'Add schedule'} onSubmit={handleSubmit}>
      <SimpleGrid cols={{ base: 1, xs: 2 }}>
        <TextInput label="Name" data-autofocus {...form.getInputProps('name')} />
        <NativeSelect label="App" data={appOptions} {...form.getInputProps('applicationId')} />
        <NativeSelect label="Repeats" data={toSelectOptions(Frequency.options)} {...form.getInputProps('frequency')} />
        {values.frequency === 'weekly' && (
          <NativeSelect
            label="On"
            data={WEEKDAY_NAMES.map((label, day) => ({ label, value: String(day) }))}
            {...form.getInputProps('dayOfWeek')}
          />
        )}
        {values.frequency === 'monthly' && (
          <NumberInput
            label="Day of the month"
            hideControls
            allowDecimal={false}
            {...form.getInputProps('dayOfMonth')}
          />
        )}
        <TextInput label="At" type="time" required {...form.getInputProps('time')} />
        <NativeSelect
          label="Time zone"
          data={[
            ...new Set([values.timeZone, 'UTC', ...Intl.supportedValuesOf('timeZone').map(toCurrentTimeZoneName)]),
          ].sort()}
          {...form.getInputProps('timeZone')}
        />
      </SimpleGrid>
      <ScanLevelRadioGroup {...form.getInputProps('scanLevel')} />
    </ActionForm>
  );
}

function ScheduleActions({ schedule }: { schedule: ScheduleView }) {
  const { id: scheduleId, enabled, name } = schedule;
  return (
    <RowActions>
      <ActionButton
        compact
        icon={enabled ? Pause : Play}
        label={enabled ? 'Pause' : 'Resume'}
        route={scheduleRoutes.update}
        input={{ params: { scheduleId }, body: { enabled: !enabled } }}
      />
      <DialogButton compact icon={Pencil} label="Edit schedule" route={scheduleRoutes.update}>
        <ScheduleForm schedule={schedule} />
      </DialogButton>
      <ActionButton
        compact
        icon={Trash2}
        label="Delete schedule"
        route={scheduleRoutes.remove}
        input={{ params: { scheduleId } }}
        confirmMessage={`${name} starts no more pentests. Its past pentests are kept.`}
      />
    </RowActions>
  );
}

export function SchedulesPage() {
  const appOptions = useAppOptions('Every app');
  return (
    <PageLayout
      title="Schedules"
      description="Pentests that start automatically."
      actions={
        <DialogButton variant="filled" icon={Plus} label="Add schedule" route={scheduleRoutes.create}>
          <ScheduleForm />
        </DialogButton>
      }
    >
      <Panel flush>
        <QueryBoundary query={useApiQuery(scheduleRoutes.list, {})}>
          {({ schedules }) => (
            <DataTable
              rows={schedules}
              empty={
                <EmptyState icon={CalendarClock} title="No schedules yet">
                  Test your apps every day, week or month.
                </EmptyState>
              }
              columns={[
                {
                  title: 'Schedule',
                  cell: (schedule) => (
                    <>
                      <Text fw={540}>{schedule.name}</Text>
                      <SecondaryText>{formatRecurrence(schedule)}</SecondaryText>
                      <Box hiddenFrom="md" mt={6}>
                        {schedule.enabled && 'Next: '}
                        <NextRun schedule={schedule} />
                      </Box>
                    </>
                  ),
                },
                {
                  title: 'App',
                  desktopOnly: true,
                  cell: (schedule) => appOptions.find(({ value }) => value === (schedule.applicationId ?? ''))?.label,
                },
                {
                  title: 'Last run',
                  desktopOnly: true,
                  cell: ({ lastPentestId: id, lastRunAt }) =>
                    id && lastRunAt ? (
                      <PentestLink id={id} label={formatRelativeTime(lastRunAt)} className="link" />
                    ) : (
                      <RelativeTime time={lastRunAt} fallback="Never" />
                    ),
                },
                { title: 'Next run', desktopOnly: true, cell: (schedule) => <NextRun schedule={schedule} /> },
                { cell: (schedule) => <ScheduleActions schedule={schedule} /> },
              ]}
            />
          )}
        </QueryBoundary>
      </Panel>
    </PageLayout>
  );
}
