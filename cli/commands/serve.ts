import { setFlagsFromString } from 'node:v8';
import { readSettings } from '../../core/platform/config.ts';
import { type ServiceComponents, withService } from '../service.ts';
import { createInterruptSignal, logProgress, printLine, waitForAbort } from '../terminal.ts';

export async function runServeCommand(components: ServiceComponents): Promise<void> {
  // V8 lets garbage grow to four times the live heap, and takes hundreds of runs to grow the workflow thread's young
  // generation to its bound. NODE_OPTIONS takes neither flag.
  if (components.worker) setFlagsFromString('--heap-growing-percent=30 --min-semi-space-size=16');
  const interruptSignal = createInterruptSignal();
  await withService(readSettings(process.env), components, async ({ core, sandbox, failure }) => {
    const { config } = core;
    const setupUrl =
      components.api && (await (await import('../../core/identity/accounts/operator-links.ts')).createSetupLink(core));
    printLine(components.api ? `Assay is ready at ${config.publicUrl}` : 'The Assay worker is ready');
    if (components.api) printLine(`  API        ${config.publicUrl}/api/v1`);
    if (config.temporalUiUrl) printLine(`  Workflows  ${config.temporalUiUrl}\n  Data       ${config.dataDir}`);
    if (sandbox) printLine(`  Sandbox    ${sandbox}`);
    if (setupUrl) printLine(`\nCreate the first owner with this one-time link:\n  ${setupUrl}`);
    await Promise.race([waitForAbort(interruptSignal), failure]);
    logProgress('Stopping');
  });
}
