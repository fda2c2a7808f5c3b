import { type Client, type Connection, WorkflowExecutionAlreadyStartedError } from '@temporalio/client';
import { defineSearchAttributeKey } from '@temporalio/common';
import type { Logger } from 'pino';
import { SEARCH_ATTRIBUTES } from '../../../contracts/workflows.ts';

export interface WorkflowStart {
  workflowType: string;
  /** Derived from a row's id, so that starting it twice starts it once. */
  workflowId: string;
  input: object;
  taskQueue?: string;
  /** The display label of its subject, such as PEN-3. */
  label?: string;
  /** In milliseconds; Temporal's default unless given. */
  workflowTaskTimeout?: number;
}

const START_TIMEOUT_MS = 10_000;
const GRPC_INVALID_ARGUMENT = 3;
/** `INDEXED_VALUE_TYPE_KEYWORD` of Temporal's API. */
const KEYWORD = 2;
/** How long workflows start without search attributes after the namespace has rejected them. */
const WITHOUT_ATTRIBUTES_MS = 60_000;

function buildSearchAttributes({ workflowType, label, input }: WorkflowStart) {
  const { workspaceId } = input as { workspaceId?: string };
  return Object.entries({ workspace: workspaceId, label, kind: workflowType }).flatMap(([name, value]) => {
    const key = defineSearchAttributeKey(SEARCH_ATTRIBUTES[name as keyof typeof SEARCH_ATTRIBUTES], 'KEYWORD');
    return value ? [{ key, value }] : [];
  });
}

/** Starts a workflow unless it was started before. A namespace that lacks our search attributes delays nothing. */
export function createWorkflowStarter(temporal: Client, log: Logger) {
  let withoutAttributesUntil = 0;

  async function registerSearchAttributes() {
    const searchAttributes = Object.fromEntries(Object.values(SEARCH_ATTRIBUTES).map((name) => [name, KEYWORD]));
    const { operatorService } = temporal.connection as Connection;
    await operatorService
      .addSearchAttributes({ namespace: temporal.options.namespace, searchAttributes })
      .catch((err) => {
        log.warn(
          { err },
          `Add the keyword search attributes ${Object.keys(searchAttributes).join(', ')} to the namespace`,
        );
      });
  }

  return async function startWorkflow(workflow: WorkflowStart & { taskQueue: string }): Promise<void> {
    const { workflowType, workflowId, input, taskQueue, label, workflowTaskTimeout } = workflow;
    const withAttributes = Date.now() >= withoutAttributesUntil;
    try {
      await temporal.withDeadline(Date.now() + START_TIMEOUT_MS, () =>
        temporal.workflow.start(workflowType, {
          workflowId,
          taskQueue,
          args: [input],
          staticSummary: label ? `${workflowType} ${label}` : undefined,
          typedSearchAttributes: withAttributes ? buildSearchAttributes(workflow) : undefined,
          workflowTaskTimeout: workflowTaskTimeout ?? undefined,
          workflowIdConflictPolicy: 'USE_EXISTING',
          workflowIdReusePolicy: 'REJECT_DUPLICATE',
        }),
      );
    } catch (error) {
      if (error instanceof WorkflowExecutionAlreadyStartedError) return;
      const { cause } = error as { cause?: { code?: number; details?: string } };
      if (!withAttributes || cause?.code !== GRPC_INVALID_ARGUMENT || !/search attribute/i.test(cause.details ?? ''))
        throw error;
      const isFirst = Date.now() >= withoutAttributesUntil;
      withoutAttributesUntil = Date.now() + WITHOUT_ATTRIBUTES_MS;
      if (isFirst) await registerSearchAttributes();
      await startWorkflow(workflow);
    }
  };
}
