import { createHmac, hash, timingSafeEqual } from 'node:crypto';
import { z } from 'zod';
import type { HostEvent, PullRequestRef, RepositoryDetails } from '../../contracts/repository.ts';
import type { GuardedHostAccess } from './remote.ts';

export interface CommitStatus {
  commit: string;
  /** `failure` means findings, and `error` no verdict. */
  state: 'pending' | 'success' | 'failure' | 'error';
  /** Differs between a pull request and a commit, so that one status does not replace the other. */
  name: string;
  description: string;
  url: string;
  /** The branch that was pushed, or the pull request's source branch. */
  branch: string;
  pullRequest?: PullRequestRef;
}

export interface NewPullRequest {
  branch: string;
  targetBranch: string;
  title: string;
  body: string;
}

/** The operations that need the host's API. Every method throws `SourceFailure`. */
export interface HostClient {
  getDetails(): Promise<RepositoryDetails>;
  setStatus(status: CommitStatus): Promise<unknown>;
  /** Returns the id that `editComment` takes. */
  addComment(pullRequest: number, body: string): Promise<string>;
  /** Throws `HostNotFoundError` if the comment has been deleted. */
  editComment(pullRequest: number, id: string, body: string): Promise<unknown>;
  openPullRequest(request: NewPullRequest): Promise<{ number: number; url: string }>;
}

export interface HostWebhook {
  header(name: string): string | undefined;
  body: Buffer;
}

export interface HostProvider {
  /** Matches the repository's part of the path of a web or clone URL. */
  pathPattern: RegExp;
  /** The hostname of the hosted service, if it also responds under a `www.` prefix. */
  canonicalHostname?: string;
  /** Appended to the repository's URL to give its clone URL. */
  cloneUrlSuffix: string;
  /** Returns the user name that git sends with the token in Basic authentication. */
  getGitUsername(access: GuardedHostAccess): string;
  createClient(access: GuardedHostAccess): HostClient;
  isAuthentic(webhook: HostWebhook, secret: string): boolean;
  /** Returns an empty list for an event that triggers no run. Throws `ZodError`. */
  parseEvents(webhook: HostWebhook, payload: unknown): HostEvent[];
}

export function formatBasicAuth(username: string, password: string): string {
  return `Basic ${Buffer.from(`${username}:${password}`).toString('base64')}`;
}

export const isEqualConstantTime = (actual: string | undefined, expected: string) =>
  timingSafeEqual(hash('sha256', actual ?? '', 'buffer'), hash('sha256', expected, 'buffer'));

export const hasHubSignature = (webhook: HostWebhook, header: string, secret: string) =>
  isEqualConstantTime(
    webhook.header(header),
    `sha256=${createHmac('sha256', secret).update(webhook.body).digest('hex')}`,
  );

export const HostId = z
  .union([z.number(), z.string().max(100)])
  .transform((id) => `${id}`.replace(/[{}]/g, '').toLowerCase());
export const HostCommitSha = z.string().regex(/^[0-9a-f]{7,40}$/);
export const HostRefName = z.string().regex(/^[^\p{Cc}]{1,300}$/u);
export const WithHostId = z.object({ id: HostId });

export const getBranchName = (ref: string) => ref.replace(/^refs\/heads\//, '');

/** Returns no event for a tag, or for a deleted branch, whose `commit` is all zeros. */
export const createPushEvents = (repoId: string, ref: string, before: string, commit: string): HostEvent[] =>
  ref.startsWith('refs/heads/') && !/^0+$/.test(commit)
    ? [{ kind: 'push', repoId, branch: getBranchName(ref), before, commit }]
    : [];
