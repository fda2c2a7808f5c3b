import { setTimeout as delay } from 'node:timers/promises';
import type { Config } from '../core/platform/config.ts';
import { createUnprocessableError } from '../core/platform/errors.ts';
import { pruneBuilds } from '../lib/cache.ts';
import { getErrorMessage } from '../lib/errors.ts';
import { getCacheDirectory } from '../lib/paths.ts';
import { chooseDriver, type SandboxDriver } from '../sandbox/index.ts';

const DOCKER_RESTART = { attempts: 6, delayMs: 2000 };
const UNUSED_DAYS = 14;

/** Provides a worker's sandbox driver, and cleans up orphaned sandboxes and old builds. */
export function createSandboxManager(setting: Config['sandbox']) {
  let driverPromise: Promise<SandboxDriver> | undefined;

  /** Caches the driver but not a failure, so that a running worker recovers once Docker starts. */
  function resolveDriver() {
    driverPromise ??= chooseDriver(setting).catch((error) => {
      driverPromise = undefined;
      throw createUnprocessableError(error.message);
    });
    return driverPromise;
  }
  const findDriver = () => resolveDriver().catch(() => undefined);

  return {
    /** If the operator explicitly configured Docker, a failure is probably a restart, so this retries briefly. */
    async getDriver(): Promise<SandboxDriver> {
      for (
        let remainingAttempts = setting === 'docker' ? DOCKER_RESTART.attempts : 0;
        remainingAttempts > 0;
        remainingAttempts--
      ) {
        const driver = await findDriver();
        if (driver) return driver;
        await delay(DOCKER_RESTART.delayMs);
      }
      return resolveDriver();
    },
    /** Returns the driver's name, or the reason that none is available. */
    describe: () => resolveDriver().then(({ name }) => name, getErrorMessage),
    reap: async () => (await findDriver())?.reap(),
    async prune() {
      const since = new Date(Date.now() - UNUSED_DAYS * 86_400_000);
      await (await findDriver())?.prune(since);
      await pruneBuilds(getCacheDirectory(), since);
    },
  };
}
