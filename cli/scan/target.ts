import { randomUUID } from 'node:crypto';
import type { ConfigFile } from '../../contracts/config-file.ts';
import type { App } from '../../core/inventory/apps/model.ts';
import { parseClaimableOrigin } from '../../core/inventory/domains/origin.ts';
import type { Settings } from '../../core/platform/config.ts';
import type { Actor } from '../../core/platform/core.ts';
import { type Service, withService } from '../service.ts';
import { logProgress } from '../terminal.ts';
import { startDnsResponder } from './dns-responder.ts';

export interface TargetRequest {
  settings: Settings;
  url: URL;
  config: ConfigFile;
  workspace: string;
  appName: string;
  json?: boolean;
  /** Also serve the API and the console. */
  api?: boolean;
  interruptSignal: AbortSignal;
}

export interface ScanTarget {
  service: Service;
  actor: Actor;
  app: App;
  /** Private, so that no other worker gets the run or its permission to reach loopback. */
  taskQueue: string;
}

const isLoopback = ({ hostname }: URL) => /^(localhost|127(\.\d+){3}|\[::1\])$/.test(hostname);

/** Starts the service, stores the domain and the app, and calls `callback` once the domain is verified. */
export async function withScanTarget<Result>(
  request: TargetRequest,
  callback: (target: ScanTarget) => Promise<Result>,
): Promise<Result> {
  const { settings, url, config, interruptSignal } = request;
  if (!isLoopback(url)) parseClaimableOrigin(url.origin);

  const responder = isLoopback(url) ? await startDnsResponder() : undefined;
  const localTarget = responder && { origin: url.origin, dnsServer: responder.address };
  const taskQueue = `${settings.taskQueue}-scan-${randomUUID()}`;

  async function prepareTarget(service: Service): Promise<ScanTarget> {
    const { core } = service;
    const [preparation, { endAbandonedRuns }, workspaces] = await Promise.all([
      import('./prepare.ts'),
      import('../../core/scans/reconciler.ts'),
      import('../../core/identity/workspaces/workspaces.ts'),
    ]);
    const actor = workspaces.createSystemActor(await workspaces.ensureWorkspace(core.db, request.workspace));
    await endAbandonedRuns(core, actor.workspace.id);
    const domain = await preparation.prepareDomain(core, actor, url, config);
    const app = await preparation.prepareApp(core, actor, domain, url, request.appName, config);
    responder?.publish(domain.getVerificationRecord());
    await preparation.waitForDomainVerification(core, domain, interruptSignal);
    logProgress(`Verified ${domain.url} by its TXT record. Sandbox: ${service.sandbox}`);
    return { service, actor, app, taskQueue };
  }

  try {
    return await withService(settings, { worker: taskQueue, api: request.api, localTarget }, async (service) =>
      callback(await prepareTarget(service)),
    );
  } finally {
    responder?.close();
  }
}
