import type { Core } from '../core/platform/core.ts';
import type { CloneCache } from '../integrations/git/clones.ts';
import type { SandboxDriver } from '../sandbox/index.ts';

export interface ActivityDependencies {
  core: Core;
  clones: CloneCache;
  /** Rejects with a `ClientError` that says how to fix it if this machine cannot start a sandbox. */
  getSandboxDriver(): Promise<SandboxDriver>;
}
