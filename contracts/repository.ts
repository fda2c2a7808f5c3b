import { z } from 'zod';

export const HostSource = z.enum(['GitHub', 'GitHubEnterprise', 'GitLab', 'Bitbucket', 'AzureDevOps', 'Gitea']);
export type HostSource = z.infer<typeof HostSource>;

/** What core/ and the console need to know about a source host. Its protocol is in its adapter in integrations/hosts/. */
interface SourceHostDescriptor {
  displayName: string;
  exampleUrl: string;
  /** The PROVIDER in /webhooks/PROVIDER/ID. */
  webhookSlug: string;
  /** Whether the commits of a pull request from a fork can be fetched from the target repository. */
  servesForkCommits: boolean;
  /** Whether a token may need the e-mail address of its account, as `username`. */
  acceptsUsername: boolean;
  acceptsCaCertificate: boolean;
}

const HOST_DEFAULTS = { servesForkCommits: true, acceptsUsername: false, acceptsCaCertificate: true };

export const SOURCE_HOSTS: Record<HostSource, SourceHostDescriptor> = {
  GitHub: {
    ...HOST_DEFAULTS,
    displayName: 'GitHub',
    webhookSlug: 'github',
    exampleUrl: 'https://github.com/OWNER/NAME',
    acceptsCaCertificate: false,
  },
  GitHubEnterprise: {
    ...HOST_DEFAULTS,
    displayName: 'GitHub Enterprise',
    webhookSlug: 'github',
    exampleUrl: 'https://github.example.com/OWNER/NAME',
  },
  GitLab: {
    ...HOST_DEFAULTS,
    displayName: 'GitLab',
    webhookSlug: 'gitlab',
    exampleUrl: 'https://gitlab.com/GROUP/NAME',
  },
  Bitbucket: {
    ...HOST_DEFAULTS,
    displayName: 'Bitbucket',
    webhookSlug: 'bitbucket',
    exampleUrl: 'https://bitbucket.org/WORKSPACE/NAME',
    servesForkCommits: false,
    acceptsUsername: true,
  },
  AzureDevOps: {
    ...HOST_DEFAULTS,
    displayName: 'Azure DevOps',
    webhookSlug: 'azure-devops',
    exampleUrl: 'https://dev.azure.com/ORGANIZATION/PROJECT/_git/NAME',
  },
  Gitea: {
    ...HOST_DEFAULTS,
    displayName: 'Gitea or Forgejo',
    webhookSlug: 'gitea',
    exampleUrl: 'https://git.example.com/OWNER/NAME',
  },
};

export const RepositorySource = z.enum([...HostSource.options, 'Zip']);
export type RepositorySource = z.infer<typeof RepositorySource>;

export interface SourceFile {
  /** Relative to the repository's root, with forward slashes. */
  path: string;
  size: number;
}

/** The commit that last changed a line. */
export interface Blame {
  line: number;
  commit: string;
  author: string;
  email: string;
  at: string;
}

/** An immutable set of files, independent of its storage. Symbolic links and submodules are excluded. */
export interface FileTree {
  list(): Promise<SourceFile[]>;
  /** Yields the files in the order of `paths`, one in memory at a time, and omits paths that do not exist. */
  readMany(paths: string[]): AsyncIterable<{ path: string; bytes: Buffer }>;
  /** One entry for each line of the inclusive range; none where there is no history. */
  blame(path: string, startLine: number, endLine: number): Promise<Blame[]>;
}

/** An app's source at one commit. `list` is limited to the app's `sourcePaths`. It holds no resources to close. */
export interface Snapshot extends FileTree {
  kind: 'git' | 'zip' | 'folder';
  repositoryId: string;
  /** Null unless the kind is git. */
  commit: string | null;
  branch: string | null;
  /** Undefined when there is no such file. */
  read(path: string): Promise<Buffer | undefined>;
}

/** Thrown when source cannot be read. Its message is safe to show to users. */
export class SourceFailure extends Error {
  override readonly name = 'SourceFailure';
  /** True when a retry may succeed. */
  readonly transient: boolean;
  /** The minimum delay before a retry, if the host is rate limiting. */
  readonly retryAfterSeconds: number | undefined;

  constructor(message: string, transient = false, retryAfterSeconds?: number) {
    super(message);
    this.transient = transient;
    this.retryAfterSeconds = retryAfterSeconds;
  }
}

/** An empty list of source paths means the whole repository. */
export const isWithinSourcePaths = (sourcePaths: string[], path: string) =>
  sourcePaths.length === 0 || sourcePaths.some((root) => root === '.' || path === root || path.startsWith(`${root}/`));

export interface HostAccess {
  source: HostSource;
  /** The repository's web URL. */
  url: string;
  token?: string;
  username?: string | null;
  caCertificate: string | null;
}

/** Repository metadata from the source host's API. */
export interface RepositoryDetails {
  repoId: string;
  owner: string;
  name: string;
  /** Null while the repository is empty. */
  defaultBranch: string | null;
  isPublic: boolean;
}

export interface PullRequestRef {
  number: number;
  /** The pull request's source branch. */
  branch: string;
  targetBranch: string;
}

/** A push or a new head of a pull request, normalized from any host's webhook. */
export type HostEvent = { repoId: string; commit: string } & (
  | { kind: 'push'; branch: string; before: string }
  | { kind: 'pull-request'; pullRequest: PullRequestRef; fromFork: boolean }
);
