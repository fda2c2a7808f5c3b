import type { Application, TargetConfig } from './application.ts';
import { hashFiles, type Snapshot } from './diff/snapshot.ts';
import { type AccessLogEntry, readAccessLog } from './runtime/access-log.ts';
import { runCommand } from './runtime/command.ts';
import { createHost, type Directories, type Host } from './runtime/host.ts';
import { ORIGIN } from './runtime/nginx.ts';
import { ensureTemplate } from './template.ts';

export interface Instance {
  application: Application;
  version: string;
  /** Reachable only by a command that starts with `host.enterCommand`. */
  url: string;
  targetConfig: TargetConfig;
  host: Host;
  /** The state after the servers started, before any request of a scan. */
  baseline: Snapshot;
  takeSnapshot(): Promise<Snapshot>;
  readAccessLog(): Promise<AccessLogEntry[]>;
  /** Stops the servers and deletes the instance's directory. */
  stop(): Promise<void>;
}

export async function takeSnapshot(application: Application, directories: Directories): Promise<Snapshot> {
  return { tables: await application.readTables(directories), files: await hashFiles(directories.state) };
}

/** Installs and seeds `application` if necessary, and starts a fresh copy in a new network namespace. */
export async function startInstance(application: Application): Promise<Instance> {
  const version = await application.install();
  const templateDirectory = await ensureTemplate(application, version);
  const host = await createHost();
  const { directories } = host;
  try {
    await runCommand(['cp', '--archive', '--reflink=auto', '-T', templateDirectory, directories.state]);
    await application.start(host);
    const apiConfig = await application.readApiConfig?.(directories);
    const passwordCredentials = application.accounts.map((account) => ({
      ...account,
      type: 'password' as const,
      loginUrl: application.login.path,
    }));
    return {
      application,
      version,
      url: ORIGIN + application.startPath,
      targetConfig: {
        credentials: [...passwordCredentials, ...(apiConfig?.credentials ?? [])],
        schemas: apiConfig?.schemas ?? [],
      },
      host,
      baseline: await takeSnapshot(application, directories),
      takeSnapshot: () => takeSnapshot(application, directories),
      readAccessLog: () => readAccessLog(directories.accessLog),
      stop: host.destroy,
    };
  } catch (error) {
    await host.destroy();
    throw error;
  }
}
