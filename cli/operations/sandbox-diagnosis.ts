import { existsSync } from 'node:fs';
import type { Settings } from '../../core/platform/config.ts';
import { getErrorMessage } from '../../lib/errors.ts';
import { findChromium, isSnap } from '../../lib/portable/chromium.js';
import { chooseDriver, type SandboxDriver } from '../../sandbox/index.ts';
import { runSandboxSelfTest } from '../../sandbox/self-test.ts';
import type { Diagnosis } from './doctor.ts';

const MAX_CAUSE_LENGTH = 300;
const INSTALL_ADVICE = 'Unset CHROMIUM_PATH so that `assay` finds or installs one, or set it to a standalone Chromium.';

/** Playwright's message is a summary line and a long log, in which Chromium's own output is marked `[err]`. */
function extractCause(message: string): string {
  const cause = /\[err\] (?<output>.+)/.exec(message)?.groups?.output ?? message.split('\n')[0] ?? '';
  return cause.slice(0, MAX_CAUSE_LENGTH);
}

function diagnoseChromiumFailure(driverName: SandboxDriver['name'], message: string): Omit<Diagnosis, 'name'> {
  const failure = `Does not run in the sandbox (${extractCause(message)}).`;
  if (driverName === 'docker')
    return { status: 'failed', detail: `${failure} Set SERVICE_SANDBOX_BASE_IMAGE to a Debian image, or unset it.` };
  const path = findChromium();
  if (!path)
    return { status: 'warning', detail: 'Not found, so checks that need a browser cannot run. Set CHROMIUM_PATH.' };
  if (!existsSync(path)) return { status: 'failed', detail: `${path} does not exist. ${INSTALL_ADVICE}` };
  if (isSnap(path))
    return { status: 'failed', detail: `${path} is a snap, which cannot run in the sandbox. ${INSTALL_ADVICE}` };
  const advice = message.includes('error while loading shared libraries')
    ? 'Install its libraries: sudo npx playwright-core install-deps chromium'
    : INSTALL_ADVICE;
  return { status: 'failed', detail: `${failure} ${advice}` };
}

/** Starts a sandbox as a run does, and opens a page in its Chromium. */
export async function diagnoseSandbox(settings: Settings): Promise<Diagnosis[]> {
  try {
    const driver = await chooseDriver(settings.sandbox);
    const chromiumError = await runSandboxSelfTest(driver);
    const chromiumResult = chromiumError
      ? diagnoseChromiumFailure(driver.name, chromiumError)
      : ({ status: 'ok', detail: 'ran a page in the sandbox' } as const);
    return [
      { name: 'Sandbox', status: 'ok', detail: driver.name },
      { name: 'Chromium', ...chromiumResult },
    ];
  } catch (error) {
    // The cause is the engine's output, which quotes no target here.
    const { cause } = error as Error;
    const output = typeof cause === 'string' && cause.trim().slice(-MAX_CAUSE_LENGTH);
    return [{ name: 'Sandbox', status: 'failed', detail: [getErrorMessage(error), output].filter(Boolean).join(': ') }];
  }
}
