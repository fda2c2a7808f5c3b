// Workflow inputs. Temporal stores these in plaintext, so they contain only ids and short non-secret text.

export interface PentestRef {
  workspaceId: string;
  pentestId: string;
}

export interface AppRef {
  workspaceId: string;
  applicationId: string;
}

export interface PentestAppRef extends PentestRef {
  applicationId: string;
}

export interface DiscoveryRef {
  workspaceId: string;
  discoveryId: string;
}

export interface RetestRef {
  workspaceId: string;
  retestId: string;
}

export interface SignInTestRef {
  workspaceId: string;
  signInTestId: string;
}

/** Selects the resources that a clean-up step removes: by default, those that the run `runId` created. */
export interface CleanUpRef {
  workspaceId: string;
  runId: string;
  /** Restricts the step to one app. */
  applicationId?: string;
  /** Selects what ended runs left on this preview, or on the app's own origins if `previewUrl` is null. */
  endedRuns?: { previewUrl: string | null };
}

/** The timeout of a clean-up step, which is independent of the run's deadline. */
export const CLEAN_UP_TIMEOUT_SECONDS = 20 * 60;

/** The failure type of an activity that was stopped because its app or domain was paused or deleted. */
export const SCOPE_REVOKED_FAILURE = 'ScopeRevoked';

export type RunOutcome = { status: 'completed' | 'cancelled' } | { status: 'failed'; error: string };

/** Sandbox activities have a separate task queue, so that long runs never block short tasks. */
export const getSandboxQueueName = (taskQueue: string) => `${taskQueue}-sandbox`;

/** The timeout for analyzing one app's source. */
export const SOURCE_TIMEOUT_SECONDS = 20 * 60;

/** The timeout of a discovery that is not part of a pentest. */
export const DISCOVERY_TIMEOUT_SECONDS = 60 * 60;

export interface DeliveryRef {
  workspaceId: string;
  deliveryId: string;
}

export type DeliveryState = 'pending' | 'success' | 'dead-lettered';

/** `busy` means that no slot was free, so nothing was sent and no attempt was used. */
export type AttemptResult =
  | { state: 'pending'; attempts: number; retrySeconds: number }
  | { state: 'success'; attempts: number }
  | { state: 'dead-lettered'; attempts: number }
  | { state: 'deleted' }
  | { state: 'busy'; waitMs: number };

/**
 * These retries are for Assay's internal errors, such as a database outage. A receiver's failure is returned as an
 * `AttemptResult`.
 */
export const ATTEMPT_OPTIONS = {
  startToCloseTimeout: '45s',
  localRetryThreshold: '2s',
  retry: { initialInterval: '500ms', maximumInterval: '30s', maximumAttempts: 120 },
} as const;

/** Long enough for a busy worker to process a full batch of tasks. It is also how long a crash delays an attempt. */
export const DELIVERY_TASK_TIMEOUT_MS = 20_000;

/** Deliveries have a separate task queue, so that slow receivers never block a run. */
export const getWebhookQueueName = (taskQueue: string) => `${taskQueue}-webhooks`;

export const RETEST_TIMEOUT_SECONDS = 15 * 60;
export const SIGN_IN_TEST_TIMEOUT_SECONDS = 5 * 60;

export interface TrackerRef {
  workspaceId: string;
  trackerId: string;
}

export interface ScheduleRef {
  workspaceId: string;
  scheduleId: string;
}

/** The keyword search attributes by which an operator finds workflows in Temporal. */
export const SEARCH_ATTRIBUTES = { workspace: 'AssayWorkspace', label: 'AssayLabel', kind: 'AssayKind' } as const;

/** Signals a waiting workflow that another run of its workspace has ended. */
export const SLOT_RELEASED_SIGNAL = 'turn';
