import { reconcileSchedules } from '../../../core/automation/schedules/sync.ts';
import { expectSuccess } from '../../support/service.ts';
import { waitUntil } from '../../support/wait.ts';
import { buildErrorMatcher } from './fixture.ts';

const DAY_MS = 24 * 60 * 60 * 1000;

export function registerScheduleTests(fixture) {
  const getScheduleHandle = ({ id }) => fixture.service.core.temporal.schedule.getHandle(`schedule-${id}`);
  const formatNextRun = ({ nextRunAt, timeZone }, parts) =>
    new Date(nextRunAt).toLocaleString('en-GB', { timeZone, hour: '2-digit', minute: '2-digit', ...parts });

  test('a schedule is a Temporal schedule in its time zone, and follows each change', async () => {
    const { api } = await fixture.service.createTenant();
    const createSchedule = (fields) => api.post('/schedules', { frequency: 'weekly', ...fields });
    expect(await createSchedule({ timeZone: 'Mars/Olympus' })).toMatchObject(buildErrorMatcher(400, 'timeZone'));
    expect(await createSchedule({ timeZone: '+02:00' })).toMatchObject(buildErrorMatcher(400, 'timeZone'));
    expect(await createSchedule({ dayOfMonth: 3 })).toMatchObject(buildErrorMatcher(400, 'monthly'));
    expect(await createSchedule({ frequency: 'monthly', dayOfMonth: 31 })).toMatchObject(buildErrorMatcher(400, '28'));

    const weekly = await expectSuccess(createSchedule({ dayOfWeek: 0, time: '1:30', timeZone: 'asia/tokyo' }));
    expect(formatNextRun(weekly, { weekday: 'long' })).toBe('Sunday 01:30');
    const path = `/schedules/${weekly.id}`;
    expect(
      formatNextRun(await expectSuccess(api.patch(path, { frequency: 'monthly', dayOfMonth: 15 })), { day: 'numeric' }),
    ).toMatch(/^15\D+01:30/);
    expect(await expectSuccess(api.patch(path, { enabled: false }))).toMatchObject({ nextRunAt: null });
    expect((await getScheduleHandle(weekly).describe()).state.paused).toBe(true);
    expect((await (await fixture.service.createTenant()).api.delete(path)).status).toBe(404);
    await expectSuccess(api.delete(path));
    await expect(getScheduleHandle(weekly).describe()).rejects.toThrow(/not found/i);
  });

  test("deleting an app deletes its schedule, with an audit entry, and Temporal's schedule too", async () => {
    const { api, createTestableApp } = await fixture.service.createTenant();
    const { app } = await createTestableApp();
    const schedule = await expectSuccess(api.post('/schedules', { frequency: 'daily', applicationId: app.id }));
    await expectSuccess(api.delete(`/apps/${app.id}`));
    expect((await expectSuccess(api.get('/audit-log?action=schedule.deleted'))).entries).toMatchObject([
      { actor: { kind: 'api-key' }, subject: { id: schedule.id }, details: { reason: 'Its app was deleted' } },
    ]);
    await waitUntil(() =>
      getScheduleHandle(schedule)
        .describe()
        .then(
          () => false,
          ({ message }) => /not found/i.test(message),
        ),
    );
  });

  test('a trigger launches a run, and its failure is a notification', async () => {
    const tenant = await fixture.service.createTenant();
    const { domain } = await tenant.createTestableApp({ url: fixture.siteUrl });
    const schedule = await expectSuccess(tenant.api.post('/schedules', { frequency: 'daily', time: '23:59' }));
    fixture.service.dns.txt.delete(domain.verification.name);
    await getScheduleHandle(schedule).trigger();
    const { body, link } = await fixture.waitForNotification(tenant, 'schedule.failed');
    expect(body).toContain('is not verified');
    expect(link).toContain((await expectSuccess(tenant.api.get(`/schedules/${schedule.id}`))).lastPentestId);
  });

  test('a run that cannot be launched, or comes late, is missed and says why', async () => {
    const [empty, late] = [await fixture.service.createTenant(), await fixture.service.createTenant()];
    await getScheduleHandle(
      await expectSuccess(empty.api.post('/schedules', { frequency: 'daily', time: '23:59' })),
    ).trigger();
    expect((await fixture.waitForNotification(empty, 'schedule.missed')).body).toContain(
      'No application can be tested',
    );

    await late.createTestableApp({ url: fixture.siteUrl });
    const schedule = await expectSuccess(late.api.post('/schedules', { frequency: 'daily' }));
    await getScheduleHandle(schedule).backfill({
      start: new Date(Date.now() - 2 * DAY_MS),
      end: new Date(Date.now() - DAY_MS),
    });
    expect((await fixture.waitForNotification(late, 'schedule.missed')).body).toContain('was not running');
    expect(await expectSuccess(late.api.get('/pentests'))).toEqual([]);
  });

  test('a schedule that Temporal has lost is rebuilt, and its missed run is a notification', async () => {
    const tenant = await fixture.service.createTenant();
    const schedule = await expectSuccess(tenant.api.post('/schedules', { frequency: 'daily' }));
    await fixture.service.core
      .db('schedules')
      .where({ id: schedule.id })
      .update({ nextRunAt: new Date(Date.now() - DAY_MS) });
    await getScheduleHandle(schedule).delete();
    await reconcileSchedules(fixture.service.core);
    await fixture.waitForNotification(tenant, 'schedule.missed');
    await waitUntil(() =>
      getScheduleHandle(schedule)
        .describe()
        .catch(() => false),
    );
  });
}
