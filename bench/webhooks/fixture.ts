// The service, a DNS responder and a TLS receiver, all on loopback. The benchmark and the tests share it.
import type { ChildProcess } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { EVENT_NAMES, type EventName } from '../../contracts/events.ts';
import type { PentestDetail } from '../../contracts/rest/pentests.ts';
import { createWebhookEndpoint } from '../../core/delivery/webhooks/endpoints.ts';
import type { Actor, Core } from '../../core/platform/core.ts';
import { splitIntoBatches } from '../../core/platform/db/model.ts';
import { type InboxHandler, startWebhookReceiver } from './receiver.ts';

// The tests' helpers have no types, so they are loaded by a computed path, and described here as far as they are used.
export const importTestHelper = (name: string) => import(`../../test/support/${name}.ts`);

interface AssayProcess {
  child: ChildProcess;
  output: { stdout: string; stderr: string };
  ended: Promise<unknown>;
  waitForOutput(pattern: RegExp): Promise<string[]>;
  stop(signal: NodeJS.Signals): Promise<unknown>;
}

export interface BenchTenant {
  actor: Actor;
  key: string;
  createTestableApp(options: {
    url: string;
    endpoints?: string[];
    app?: object;
    domain?: object;
  }): Promise<{ domain: { id: string; url: string }; app: { id: string }; endpoints: { id: string }[] }>;
  runPentest(body?: object, timeoutMs?: number): Promise<PentestDetail & { startedAt: string }>;
}

interface Service {
  core: Core;
  env: Record<string, string>;
  dns: { a: Map<string, string[]> };
  createTenant(): Promise<BenchTenant>;
  startWorker(env?: object): Promise<AssayProcess>;
  close(): Promise<void>;
}

export const { startAssay }: { startAssay(args: string[], env: object): AssayProcess } =
  await importTestHelper('assay-process');
export const {
  waitUntil,
}: { waitUntil(predicate: () => unknown, description: string, timeoutMs?: number): Promise<unknown> } =
  await importTestHelper('wait');

export const RECEIVER_HOST = 'hooks.example.com';

/** Needs `TEST_DATABASE_URL` and `TEST_TEMPORAL_ADDRESS`. It starts no worker. */
export async function startWebhookFixture(env: Record<string, string> = {}) {
  const authority = (await importTestHelper('tls')).createTestCa();
  const directory = mkdtempSync(join(tmpdir(), 'assay-webhooks-'));
  const caFile = join(directory, 'ca.pem');
  writeFileSync(caFile, authority.certificate);
  const receiver = await startWebhookReceiver(authority.issue(RECEIVER_HOST, `*.${RECEIVER_HOST}`));
  const service: Service = await (await importTestHelper('service')).startService({
    env: { NODE_EXTRA_CA_CERTS: caFile, SERVICE_WEBHOOK_ALLOWED_CIDRS: '127.0.0.1/32', ...env },
  });
  const { core, dns } = service;
  dns.a.set(RECEIVER_HOST, ['127.0.0.1']);

  return {
    ...service,
    receiver,

    /** Registers a new inbox of the receiver as an endpoint of this workspace. */
    async subscribe(
      { actor }: BenchTenant,
      options: { handler?: InboxHandler; events?: EventName[]; host?: string } = {},
    ) {
      const { handler, events = [...EVENT_NAMES], host = RECEIVER_HOST } = options;
      dns.a.set(host, ['127.0.0.1']);
      const inbox = receiver.inbox(host, handler);
      const { endpoint, secret } = await createWebhookEndpoint(core, actor, { url: inbox.url, events, enabled: true });
      return Object.assign(inbox, { id: endpoint.id, path: `/webhook-endpoints/${endpoint.id}`, secret });
    },

    /** Inserts `count` open issues into an empty workspace, without events, and returns their ids. */
    async seedIssues({ actor }: BenchTenant, count: number) {
      const rows = Array.from({ length: count }, (_, index) => ({
        ...{ id: randomUUID(), workspaceId: actor.workspace.id, number: index + 1, fingerprint: randomUUID() },
        ...{ checkId: 'seeded', flawClass: 'seeded', name: `Issue ${index}`, title: `Issue ${index}` },
        ...{ description: 'What the issue is and why it matters. '.repeat(12), remediation: '', evidence: '', poc: '' },
        ...{ severity: 'high', status: 'open' },
      }));
      for (const batch of splitIntoBatches(rows)) await core.db('issues').insert(batch);
      await core.db('workspaces').where({ id: actor.workspace.id }).update({ lastIssueNumber: count });
      return rows.map(({ id }) => id);
    },

    async close() {
      await service.close();
      receiver.close();
      rmSync(directory, { recursive: true });
    },
  };
}

export type WebhookFixture = Awaited<ReturnType<typeof startWebhookFixture>>;
