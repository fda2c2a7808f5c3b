import { z } from 'zod';
import { Severity, Timestamp, Uuid } from '../common.ts';
import { HostSource, RepositorySource } from '../repository.ts';
import { DiscoveryView } from './discoveries.ts';
import { DisplayName, defineRoutes } from './route.ts';

export const MAX_ZIP_BYTES = 100 * 1024 * 1024;

/** A valid git branch name. */
export const BranchName = z
  .string()
  .trim()
  .min(1)
  .max(255)
  .refine((name) => !/[\p{Cc} ~^:?*[\\]|\.\.|@\{|\/\/|^[-/.]|\/\.|[/.]$|\.lock$/u.test(name), 'is not a branch name');

const Secret = z
  .string()
  .trim()
  .regex(/^[\x21-\x7e]{1,4000}$/, 'must be 1 to 4000 visible ASCII characters');

/** The target of a pull request's scan: none, its preview deployment, or the app's domain. */
export const PullRequestScans = z.enum(['off', 'preview', 'domain']);

export const RepositorySettings = z.strictObject({
  /** Write-only. A public repository can be read without one. */
  token: Secret.optional(),
  /** Bitbucket only: the e-mail address of the account that an API token belongs to. */
  username: Secret.nullable().optional(),
  caCertificate: z.string().max(100_000).nullable().optional(),
  /** Defaults to the repository's default branch. */
  targetBranch: BranchName.optional(),
  /** Whether a push to the target branch starts a run. */
  commitScans: z.boolean().optional(),
  /** How long a commit's run is delayed, so that later commits are batched into it. */
  commitBufferSeconds: z.int().min(0).max(86_400).optional(),
  /** How long a webhook-triggered run waits for its commit to be deployed. Defaults to 300. */
  deploySeconds: z.int().min(0).max(86_400).optional(),
  pullRequestScans: PullRequestScans.optional(),
  /** Such as `https://pr-{number}.preview.example.com`. Also takes `{branch}`, `{sha}` and `{shortSha}`. */
  previewUrl: z.string().trim().max(500).nullable().optional(),
  /** The app that preview deployments belong to, if the repository has several apps. */
  previewApplicationId: Uuid.nullable().optional(),
  scanForks: z.boolean().optional(),
  /** The minimum severity that fails the commit status posted to the host. */
  failOn: Severity.optional(),
});
export type RepositorySettings = z.infer<typeof RepositorySettings>;

export const NewRepository = RepositorySettings.extend({
  source: HostSource,
  /** The repository's web or HTTPS clone URL. */
  url: z.string().trim().min(1).max(2000),
});
export type NewRepository = z.infer<typeof NewRepository>;

export const RepositoryView = z.object({
  id: Uuid,
  source: RepositorySource,
  /** The host's own id: a number on GitHub, GitLab and Gitea, a UUID on Bitbucket and Azure DevOps. */
  repoId: z.union([z.number(), z.string()]).nullable(),
  owner: z.string().nullable(),
  name: z.string(),
  url: z.string().nullable(),
  defaultBranch: z.string().nullable(),
  targetBranch: z.string().nullable(),
  caCertificate: z.string().nullable(),
  commitScans: z.boolean(),
  commitBufferSeconds: z.int(),
  deploySeconds: z.int(),
  pullRequestScans: PullRequestScans,
  previewUrl: z.string().nullable(),
  previewApplicationId: Uuid.nullable(),
  scanForks: z.boolean(),
  failOn: Severity,
  /** The URL to which the host sends push and pull-request webhooks. */
  hookUrl: z.string().nullable(),
  createdAt: Timestamp,
  updatedAt: Timestamp,
});
export type RepositoryView = z.infer<typeof RepositoryView>;

const RepositoryWithHookSecret = RepositoryView.extend({ hookSecret: z.string() });
const singleRepositoryRoute = { path: '/repositories/:repositoryId', params: z.object({ repositoryId: Uuid }) };

export const PullRequestView = z.object({ fixId: Uuid, number: z.int(), url: z.string(), title: z.string() });
export type PullRequestView = z.infer<typeof PullRequestView>;

export const repositoryRoutes = defineRoutes({
  list: {
    method: 'get',
    path: '/repositories',
    summary: 'List repositories',
    scope: 'read',
    response: z.object({ repositories: z.array(RepositoryView) }),
  },
  connect: {
    method: 'post',
    path: '/repositories',
    summary: 'Connect a repository; its webhook secret is returned only once',
    scope: 'write',
    body: NewRepository,
    status: 201,
    response: RepositoryWithHookSecret,
  },
  upload: {
    method: 'post',
    path: '/repositories/zip',
    summary: "Upload source as a zip; reusing a name replaces that repository's files",
    scope: 'write',
    query: z.object({ name: DisplayName }),
    upload: { maxBytes: MAX_ZIP_BYTES },
    status: 201,
    response: RepositoryView,
  },
  get: {
    ...singleRepositoryRoute,
    method: 'get',
    summary: 'Get a repository',
    scope: 'read',
    response: RepositoryView,
  },
  update: {
    ...singleRepositoryRoute,
    method: 'patch',
    summary: 'Update a repository',
    scope: 'write',
    body: RepositorySettings,
    response: RepositoryView,
  },
  remove: {
    ...singleRepositoryRoute,
    method: 'delete',
    summary: 'Disconnect a repository; its apps and findings are kept',
    scope: 'write',
    response: z.object({ success: z.boolean(), repositoryId: Uuid }),
  },
  rotateHookSecret: {
    ...singleRepositoryRoute,
    method: 'post',
    path: `${singleRepositoryRoute.path}/rotate-secret`,
    summary: "Rotate a repository's webhook secret",
    scope: 'write',
    response: RepositoryWithHookSecret,
  },
  discover: {
    ...singleRepositoryRoute,
    method: 'post',
    path: `${singleRepositoryRoute.path}/discoveries`,
    summary: "Discover the endpoints of a repository's apps",
    scope: 'write',
    status: 202,
    response: DiscoveryView,
  },
  openPullRequest: {
    method: 'post',
    path: '/fixes/:fixId/pull-request',
    summary: 'Open a pull request with a fix; repeating the request returns the same pull request',
    scope: 'write',
    params: z.object({ fixId: Uuid }),
    status: 201,
    response: PullRequestView,
  },
});
