import { mkdir, mkdtemp, readdir, rm, writeFile } from 'node:fs/promises';
import { isIP } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { getCACertificates } from 'node:tls';
import { SourceFailure } from '../../contracts/repository.ts';
import { stripIpv6Brackets } from '../../net/dns.ts';
import { type AddressGuardOptions, type HttpRequestError, resolveAllowedAddresses } from '../../net/guard.ts';
import { shouldUseProxy, startProxyRelay } from '../../net/proxy.ts';
import { GitError, type GitOptions, runGit } from './run.ts';

export interface GitRemote {
  /** HTTPS, with no credentials in it. */
  url: string;
  /** The value of the Authorization header. */
  authorization?: string;
  caCertificate: string | null;
  guard: AddressGuardOptions;
  /** The maximum compressed size of one fetch. */
  maxFetchBytes: number;
}

/** The host responded, but has no such commit or branch. */
export class RefNotFoundError extends SourceFailure {}

export async function withTempDirectory<Result>(callback: (directory: string) => Promise<Result>): Promise<Result> {
  const directory = await mkdtemp(join(tmpdir(), 'assay-git-'));
  try {
    return await callback(directory);
  } finally {
    await rm(directory, { recursive: true, force: true });
  }
}

/**
 * git before 2.37 ignores `http.curloptResolve`, and would resolve the host name again, bypassing the address check.
 */
async function assertGitVersion() {
  const [major = 0, minor = 0] = (await runGit(tmpdir(), ['version'])).match(/\d+/g)?.map(Number) ?? [];
  if (major * 1000 + minor < 2037) throw new SourceFailure(`git 2.37 or later is needed, not ${major}.${minor}`);
}

export function createUnreachableError(url: string, { code, message }: HttpRequestError): SourceFailure {
  if (code === 'address')
    return new SourceFailure(`${message}. SERVICE_INTEGRATION_ALLOWED_CIDRS can allow a private range`);
  return new SourceFailure(`${new URL(url).host} cannot be reached: ${message}`, code !== 'tls');
}

/** Returns the git settings that connect only to the checked addresses, and the relay that they need, if any. */
async function pinHostAddresses(
  { origin, hostname, port }: URL,
  guard: AddressGuardOptions,
): Promise<{ config: Record<string, string>; relay?: Disposable }> {
  const portNumber = Number(port) || 443;
  const addresses = await resolveAllowedAddresses(hostname, portNumber, guard).catch((error) =>
    Promise.reject(createUnreachableError(origin, error)),
  );
  if (guard.proxyUrl && shouldUseProxy(guard.proxyUrl, addresses)) {
    const relay = await startProxyRelay(guard.proxyUrl, addresses, portNumber);
    return { config: { 'http.proxy': relay.url }, relay };
  }
  if (isIP(stripIpv6Brackets(hostname))) return { config: {} };
  const formatted = addresses.map((address) => (isIP(address) === 6 ? `[${address}]` : address));
  return { config: { 'http.curloptResolve': `${hostname}:${portNumber}:${formatted.join(',')}` } };
}

/** git's `stderr` may quote the request, so only known causes are reported, in fixed messages. */
function translateGitError(stderr: string, { url, maxFetchBytes }: GitRemote): SourceFailure {
  if (/File too large/.test(stderr)) {
    const limit = `${Math.round(maxFetchBytes / 1024 ** 2)} MiB`;
    return new SourceFailure(`${url} is larger than the ${limit} limit of one fetch; upload a zip of it instead`);
  }
  if (/not our ref|couldn't find remote ref|unadvertised object|TF401035|TF401175/.test(stderr)) {
    return new RefNotFoundError(`${url} has no such commit or branch`);
  }
  if (/could not read Username|Authentication failed|error: 40[13]/.test(stderr)) {
    return new SourceFailure(`${url} rejected the repository's token`);
  }
  if (/not found|error: 404/.test(stderr)) return new SourceFailure(`${url} was not found, or the token cannot see it`);
  if (/CONNECT tunnel failed|from proxy after CONNECT/.test(stderr))
    return new SourceFailure(`The outbound proxy did not connect to ${url}`, true);
  if (/error: 3\d\d/.test(stderr)) return new SourceFailure(`${url} redirects elsewhere; connect its new URL`);
  if (/certificate/i.test(stderr)) return new SourceFailure(`The certificate of ${url} is not trusted`);
  if (/rejected\]/.test(stderr)) return new SourceFailure(`${url} rejected the push`);
  const cause = /error: 5\d\d|error: 429|exceeded its timeout|No space left on device/.exec(stderr)?.[0];
  return new SourceFailure(`git could not finish with ${url}${cause ? ` (${cause})` : ''}`, true);
}

/** git keeps the partial pack of a failed fetch, and each retry would add another. */
async function removePartialPacks(cloneDirectory: string): Promise<void> {
  const packDirectory = join(cloneDirectory, 'objects', 'pack');
  for (const name of await readdir(packDirectory).catch(() => []))
    if (name.startsWith('tmp_')) await rm(join(packDirectory, name), { force: true });
}

/** Runs a git command that contacts the remote: HTTPS only, no redirects, and only to the IP addresses just checked. */
export async function runRemoteGit(cwd: string, remote: GitRemote, args: string[], options: GitOptions = {}) {
  await assertGitVersion();
  const { config: pinConfig, relay } = await pinHostAddresses(new URL(remote.url), remote.guard);
  using _relay = relay;
  return await withTempDirectory(async (directory) => {
    const [caFile, emptyDirectory] = [join(directory, 'ca.pem'), join(directory, 'none')];
    await Promise.all([
      writeFile(caFile, [...getCACertificates(), remote.caCertificate ?? ''].join('\n')),
      mkdir(emptyDirectory),
    ]);
    const config = {
      ...pinConfig,
      ...(remote.authorization && { 'http.extraHeader': `Authorization: ${remote.authorization}` }),
      'protocol.https.allow': 'always',
      'http.followRedirects': 'false',
      'http.sslCAInfo': caFile,
      // curl would also read the system's CA directory, which takes longer than a small fetch.
      'http.sslCAPath': emptyDirectory,
      // Keeps the fetched objects in one pack file, so that `maxFileBytes` limits the whole fetch.
      'fetch.unpackLimit': '1',
      'http.lowSpeedLimit': '1',
      'http.lowSpeedTime': '120',
    };
    return runGit(cwd, args, { ...options, config, maxFileBytes: remote.maxFetchBytes }).catch(async (error) => {
      await removePartialPacks(cwd);
      throw error instanceof GitError ? translateGitError(error.message, remote) : error;
    });
  });
}

const QUERY_OPTIONS = { timeoutMs: 60_000 };

/** The commit at the tip of a branch. */
export async function getRemoteBranchHead(remote: GitRemote, branch: string): Promise<string | undefined> {
  const ref = `refs/heads/${branch}`;
  const listing = await withTempDirectory((cwd) =>
    runRemoteGit(cwd, remote, ['ls-remote', remote.url, ref], QUERY_OPTIONS),
  );
  return listing
    .split('\n')
    .find((line) => line.endsWith(`\t${ref}`))
    ?.split('\t')[0];
}

/** Fetches only the commit object, without its tree or history. */
export function hasCommit(remote: GitRemote, sha: string): Promise<boolean> {
  return withTempDirectory(async (cwd) => {
    await runGit(cwd, ['init', '--quiet', '--bare', '--template=']);
    try {
      await runRemoteGit(
        cwd,
        remote,
        ['fetch', '--quiet', '--depth=1', '--filter=tree:0', remote.url, sha],
        QUERY_OPTIONS,
      );
    } catch (error) {
      if (error instanceof RefNotFoundError) return false;
      throw error;
    }
    return (await runGit(cwd, ['cat-file', '-t', sha])).trim() === 'commit';
  });
}
