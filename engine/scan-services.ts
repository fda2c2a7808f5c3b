import type { EngineSetup, HostApi } from '../contracts/engine.ts';
import { createAuthenticatingClient } from './auth/authenticating-client.ts';
import { type Browser, createBrowser } from './client/browser/index.ts';
import { createTester } from './tester.ts';

/** Creates the client, browser and tester that send requests to a running application. */
export function createScanServices(host: HostApi, setup: EngineSetup) {
  const client = createAuthenticatingClient({ host, setup, browser: () => browser });
  const browser: Browser = createBrowser(client);
  return { host, setup, client, browser, tester: createTester({ client, browser, host, setup }) };
}
