import { readSettings } from '../../core/platform/config.ts';
import { startShop } from '../../demo/index.ts';
import { EXIT_CODES } from '../../policy/verdict.ts';
import { findFreePorts } from '../embedded/ports.ts';
import { runScan } from '../scan/run.ts';
import { createInterruptSignal, logProgress, printLine, waitForAbort } from '../terminal.ts';

export async function runDemoCommand({ safe = false, json }: { safe?: boolean; json?: boolean }): Promise<void> {
  const interruptSignal = createInterruptSignal();
  const settings = readSettings(process.env);
  const keepRunning = process.stdout.isTTY && !json;
  const [port = 0] = await findFreePorts([settings.port]);
  const shop = await startShop({ safe });
  logProgress(`The sample shop is running at ${shop.url}`);
  try {
    const { pentest } = await runScan({
      settings: { ...settings, port },
      url: new URL(shop.url),
      config: { environment: 'disposable', requestsPerSecond: 1000, credentials: shop.credentials },
      workspace: 'Demo',
      appName: safe ? 'Sample shop (safe twin)' : 'Sample shop',
      json,
      api: keepRunning,
      interruptSignal,
      async afterScan({ core }, { pentest }) {
        if (!keepRunning) return;
        const { createOwnershipLink } = await import('../../core/identity/accounts/operator-links.ts');
        const link =
          (await createOwnershipLink(core, pentest.workspaceId, new URL(pentest.url).pathname)) ?? pentest.url;
        printLine(`Console: ${link}\nThe shop stays up, so that you can try the proofs. Press Ctrl-C to stop.`);
        await waitForAbort(interruptSignal);
      },
    });
    if (pentest.status !== 'completed') process.exitCode = EXIT_CODES.noVerdict;
  } finally {
    await shop.close();
  }
}
