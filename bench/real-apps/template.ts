import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { Application } from './application.ts';
import { hashFiles } from './diff/snapshot.ts';
import { runCommand } from './runtime/command.ts';
import { createHost } from './runtime/host.ts';
import { CACHE_DIRECTORY } from './runtime/packages.ts';

/** Returns the directory with the seeded state. A change of `version` or of the application's module seeds anew. */
export async function ensureTemplate(application: Application, version: string): Promise<string> {
  const moduleFiles = await hashFiles(join(import.meta.dirname, application.name));
  const cacheKey = createHash('sha256')
    .update(JSON.stringify([version, moduleFiles]))
    .digest('hex');
  const templateDirectory = join(CACHE_DIRECTORY, `${application.name}-${cacheKey.slice(0, 12)}`);
  if (existsSync(templateDirectory)) return templateDirectory;

  console.error(`Seeding ${application.name} ${version}`);
  await mkdir(CACHE_DIRECTORY, { recursive: true });
  const host = await createHost();
  const partialDirectory = await mkdtemp(`${templateDirectory}.partial-`);
  try {
    await application.seed(host);
    await host.stopServers();
    await runCommand(['cp', '--archive', '-T', host.directories.state, partialDirectory]);
    await rename(partialDirectory, templateDirectory).catch((error) => {
      // A concurrent process may have stored the same template first.
      if (!existsSync(templateDirectory)) throw error;
    });
  } finally {
    await host.destroy();
    await rm(partialDirectory, { recursive: true, force: true });
  }
  return templateDirectory;
}
