import { proxyActivities, proxyLocalActivities } from '@temporalio/workflow';
import { ATTEMPT_OPTIONS } from '../../contracts/workflows.ts';

type Activities = { post(id: string): Promise<number> };

/** The baseline: one activity, of the same kind and with the same options as a delivery's. */
export const bareLocal = (id: string) => proxyLocalActivities<Activities>(ATTEMPT_OPTIONS).post(id);

/** The same through an ordinary activity, for reference. */
export const bareOrdinary = (id: string) => proxyActivities<Activities>(ATTEMPT_OPTIONS).post(id);
