import type { Environment } from '../../contracts/common.ts';
import type { HostApi } from '../../contracts/engine.ts';
import type { GapCode } from '../../contracts/gap-codes.ts';
import type { ProofStep } from '../../contracts/proof.ts';
import type { EndpointSpec } from '../../contracts/surface.ts';
import { generateMarker } from '../analysis/marker.ts';
import type { TargetClient } from '../client/client.ts';
import type { PlaceholderValues, Replay, StepResult } from '../proof/replay.ts';
import type { ResourceTracker } from '../resources/tracker.ts';

/** The state and operations for one origin that every check can use. */
export interface OriginContext
  extends Pick<
    TargetClient,
    'roles' | 'hasCallbackListener' | 'isAuthenticationRequired' | 'getSessionHeaders' | 'getIssuedCookies'
  > {
  origin: string;
  /** All of the app's endpoints. */
  surface: EndpointSpec[];
  /**
   * The requests of any check whose responses contained a stack trace, each preceded by the steps that it depends on.
   */
  stackTraceRequests: ProofStep[][];
  /** Sends steps in order, within the check's budget. Throws `RequestNotSentError`, which becomes a coverage gap. */
  replay: Replay;
  /** Sends one step. */
  send(step: ProofStep, values?: PlaceholderValues): Promise<StepResult>;
  /** Calls `compute` once for each `key` in the whole run. */
  memoizePerRun<T>(key: string, compute: () => Promise<T>): Promise<T>;
  /** On `staging`, a write may address only a resource that the run created. */
  environment: Environment;
  /** The app's `allowedActions` when the sandbox started. */
  allowedActions: string[];
  findAdvisories: HostApi['findAdvisories'];
  cleaner: ResourceTracker['cleaner'];
  /** Records a coverage gap: something that the check could not test. */
  recordGap(code: GapCode, cause: string): void;
}

/** Returns a function that calls `compute` once for each `key` and caches the promise. */
export function createMemoizer(): OriginContext['memoizePerRun'] {
  const results = new Map<string, Promise<unknown>>();
  return <T>(key: string, compute: () => Promise<T>) => {
    if (!results.has(key)) results.set(key, compute());
    return results.get(key) as Promise<T>;
  };
}

export const buildGetStep = (name: string, role: string | null, url: string): ProofStep => ({
  name,
  role,
  method: 'GET',
  url,
  headers: [],
});

/** Builds a GET request for a random sibling path of `url`, which cannot exist. */
export function buildNotFoundRequest(name: string, roleName: string | null, url: string): ProofStep {
  return buildGetStep(name, roleName, new URL(`./${generateMarker()}`, url).href);
}
