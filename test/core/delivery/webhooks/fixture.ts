import { startWebhookFixture } from '../../../../bench/webhooks/fixture.ts';
import { expectSuccess } from '../../../support/service.ts';
import { waitUntil } from '../../../support/wait.ts';

export const respondWithStatus = (status: number) => (response) => response.writeHead(status).end(`said ${status}`);

export async function startWebhookTestFixture(env) {
  const environment = await startWebhookFixture(env);

  /** Creates a webhook endpoint, in a new workspace unless `tenant` is given, with helper methods for tests. */
  async function createEndpoint({ tenant = undefined, ...options } = {}) {
    tenant ??= await environment.createTenant();
    const { api } = tenant;
    const inbox = await environment.subscribe(tenant, options);
    const getLog = async (query = '') => (await expectSuccess(api.get(`${inbox.path}/deliveries?${query}`))).deliveries;
    return Object.assign(inbox, {
      tenant,
      api,
      getLog,
      getView: async () => (await expectSuccess(api.get(inbox.path))).endpoint,
      /** Queues a test event, and returns its delivery's id. */
      sendTestEvent: async () => (await expectSuccess(api.post(`${inbox.path}/test`))).deliveryId,
      waitForLogRecord: (matches) =>
        waitUntil(async () => (await getLog()).find(matches), 'a record in the delivery log'),
    });
  }

  const getWorkflowHandle = (deliveryId: string) =>
    environment.core.temporal.workflow.getHandle(`delivery-${deliveryId}`);

  /** Returns the result of a delivery's workflow, or the type of its failure. */
  async function waitForWorkflowResult(deliveryId: string) {
    await waitUntil(
      () =>
        getWorkflowHandle(deliveryId)
          .describe()
          .catch(() => undefined),
      'the workflow to start',
    );
    return getWorkflowHandle(deliveryId)
      .result()
      .catch((error) => error.cause.type);
  }

  return { ...environment, createEndpoint, getWorkflowHandle, waitForWorkflowResult };
}
