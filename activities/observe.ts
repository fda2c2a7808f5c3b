import { Context } from '@temporalio/activity';
import { getSandboxQueueName } from '../contracts/workflows.ts';
import type { Core } from '../core/platform/core.ts';

type Activity = (...input: never[]) => Promise<unknown>;

/** Returns the `…Id` properties of an activity's first argument, such as `workspaceId` and `pentestId`. */
const extractIds = (ref: unknown) =>
  Object.fromEntries(Object.entries(typeof ref === 'object' ? (ref ?? {}) : {}).filter(([key]) => key.endsWith('Id')));

/** Wraps `activities` to record their duration and to add their run's ids to every log line. */
export function instrumentActivities<ActivityMap extends Record<string, Activity>>(
  activities: ActivityMap,
  { config, log, observer }: Core,
): ActivityMap {
  async function runTimed(activity: string, work: () => Promise<unknown>) {
    const startedAt = performance.now();
    // The service's sandbox activities are infrequent and long, so they log at `info`. `assay scan` has its own task
    // queue and progress display.
    const level = Context.current().info.taskQueue === getSandboxQueueName(config.taskQueue) ? 'info' : 'debug';
    let outcome: 'completed' | 'failed' = 'failed';
    log[level]('Activity started');
    try {
      const result = await work();
      outcome = 'completed';
      return result;
    } finally {
      const durationMs = performance.now() - startedAt;
      observer.recordMeasurement({ kind: 'activity', labels: { activity, outcome }, seconds: durationMs / 1000 });
      log[level]({ outcome, ms: Math.round(durationMs) }, 'Activity ended');
    }
  }

  const wrapActivity =
    (name: string, activity: Activity): Activity =>
    (...input) => {
      const { workflowExecution, attempt } = Context.current().info;
      const ids = { ...extractIds(input[0]), activityType: name, workflowId: workflowExecution?.workflowId, attempt };
      return observer.runWithIds(ids, () => runTimed(name, () => activity(...input)));
    };
  return Object.fromEntries(
    Object.entries(activities).map(([name, activity]) => [name, wrapActivity(name, activity)]),
  ) as ActivityMap;
}
