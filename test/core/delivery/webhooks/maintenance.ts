import { getMaintenanceScheduleId } from '../../../../core/delivery/webhooks/maintenance.ts';
import { buildDelivery, buildDeliveryWorkflowStart } from '../../../../core/delivery/webhooks/queue.ts';
import { startWorker } from '../../../../worker/index.ts';
import { waitUntil } from '../../../support/wait.ts';

const getDateDaysAgo = (days: number) => new Date(Date.now() - days * 86_400_000);

export function registerMaintenanceTests(fixture) {
  test('the schedule prunes what is past 30 days, and restarts a delivery that has lost its workflow', async () => {
    const { db, temporal, config } = fixture.core;
    const endpoint = await fixture.createEndpoint();
    const [old, recent] = [await endpoint.sendTestEvent(), await endpoint.sendTestEvent()];
    await Promise.all([old, recent].map(fixture.waitForWorkflowResult));
    for (const [id, createdAt] of [
      [old, getDateDaysAgo(30.1)],
      [recent, getDateDaysAgo(29.9)],
    ]) {
      await db('webhookDeliveries').where({ id }).update({ createdAt });
      await db('webhookAttempts').where({ deliveryId: id }).update({ createdAt });
    }
    const orphan = buildDelivery(endpoint.id, endpoint.received[0].event);
    await db('webhookDeliveries').insert({ ...orphan, createdAt: getDateDaysAgo(31) });

    await temporal.schedule.getHandle(getMaintenanceScheduleId(config.taskQueue)).trigger('ALLOW_ALL');
    expect(await fixture.waitForWorkflowResult(orphan.id)).toBe('success');
    await waitUntil(
      async () => (await endpoint.getLog()).every(({ id }) => id !== old),
      'the old delivery to be pruned',
    );
    expect((await endpoint.getLog()).map(({ id }) => id)).toEqual([orphan.id, recent]);
  });

  test('the relay starts a delivery whose writer died right after its commit', async () => {
    const { core } = fixture;
    const endpoint = await fixture.createEndpoint();
    const delivery = buildDelivery(endpoint.id, {
      event: 'issue.created',
      workspace: endpoint.tenant.workspace,
      data: {},
    });
    const start = buildDeliveryWorkflowStart(core, { workspaceId: delivery.workspaceId, deliveryId: delivery.id });
    await core.db('webhookDeliveries').insert(delivery);
    await core.db('outbox').insert({ ...start, createdAt: getDateDaysAgo(1) });
    expect((await endpoint.waitForRequest(1)).body.toString()).toBe(delivery.body);
    await waitUntil(
      async () => !(await core.db('outbox').where({ workflowId: start.workflowId }).first()),
      'the outbox row to be deleted',
    );
  });

  test('a worker on a private queue, as in `assay scan`, creates no schedule', async () => {
    const { core } = fixture;
    const taskQueue = `${core.config.taskQueue}-unserved`;
    const worker = await startWorker({ ...core, config: { ...core.config, taskQueue } }, `${taskQueue}-scan`);
    await worker.stop();
    for (const queue of [taskQueue, `${taskQueue}-scan`]) {
      await expect(core.temporal.schedule.getHandle(getMaintenanceScheduleId(queue)).describe()).rejects.toThrow(
        /not found/i,
      );
    }
  });
}
