import type { Client } from '@temporalio/client';
import type { Logger } from 'pino';
import type { WorkspaceRole } from '../../contracts/rest/members.ts';
import type { KeyScope } from '../../contracts/rest/route.ts';
import type { WorkspaceRef } from '../../contracts/rest/workspaces.ts';
import type { Resolver } from '../../net/dns.ts';
import type { Config } from './config.ts';
import type { Db } from './db/connect.ts';
import type { Subscribers } from './domain-events.ts';
import type { Observer } from './observer.ts';
import type { Outbox } from './outbox.ts';
import type { ThreadPool } from './threads.ts';
import type { Vault } from './vault.ts';

/** The dependencies of the business logic in this directory. One instance per process. */
export interface Core {
  config: Config;
  log: Logger;
  observer: Observer;
  db: Db;
  temporal: Client;
  outbox: Outbox;
  vault: Vault;
  resolver: Resolver;
  threads: ThreadPool;
  subscribers: Subscribers;
  close(): Promise<void>;
}

/** The authenticated caller and its workspace. */
export interface Actor {
  workspace: WorkspaceRef;
  kind: 'api-key' | 'user' | 'system';
  /** The key's or user's id. */
  id: string | null;
  /** The key's or user's name, for the audit log. */
  name?: string;
  scopes: readonly KeyScope[];
  /** A user's role in the workspace, from which their scopes follow. */
  role?: WorkspaceRole;
  /** Set when a user acts through an MCP client: its name. */
  mcpClient?: string;
}
