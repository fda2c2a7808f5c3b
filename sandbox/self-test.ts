import type { HostApi } from '../contracts/engine.ts';
import { type SandboxDriver, withSandbox } from './index.ts';

const ORIGIN = 'http://self-test.invalid';
const PAGE = '<h1></h1><script>document.querySelector("h1").textContent = "Result " + 6 * 7</script>';
const TIMEOUT_MS = 90_000;

/** Answers every request from memory, so nothing is sent to any network. */
const HOST: Pick<HostApi, 'send' | 'log'> = {
  send: async () => ({
    outcome: 'reply',
    status: 200,
    headers: [['content-type', 'text/html']],
    body: btoa(PAGE),
    truncated: false,
    timeMs: 0,
  }),
  log: async () => {},
};

/**
 * Starts the engine in a real sandbox, and has its Chromium run a page's script. Throws if the engine does not start.
 * Returns Chromium's error message, or `undefined` if the script ran.
 */
export function runSandboxSelfTest(driver: SandboxDriver): Promise<string | undefined> {
  const options = { host: HOST as HostApi, labels: {}, deadline: new Date(Date.now() + TIMEOUT_MS) };
  return withSandbox(driver, options, async (engine) => {
    const origins = [{ origin: ORIGIN, environment: 'production' as const }];
    await engine.start({ origins, startUrls: [], supportOrigins: [], credentials: [] });
    try {
      const result = await engine.browse({ targetId: null, role: null, url: `${ORIGIN}/`, actions: [] });
      if ('page' in result && result.page.includes('Result 42')) return undefined;
      return `The page's script did not run: ${JSON.stringify(result)}`;
    } catch (error) {
      return (error as Error).message;
    }
  });
}
