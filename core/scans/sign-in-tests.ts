import type { SignInResult } from '../../contracts/engine.ts';
import type { RunStatus } from '../../contracts/rest/pentests.ts';
import type { SignInTestView } from '../../contracts/rest/sign-in-tests.ts';
import type { RunOutcome, SignInTestRef } from '../../contracts/workflows.ts';
import { App } from '../inventory/apps/model.ts';
import { createIneligibleAppError, findIneligibilityReason, listAppDomains } from '../inventory/scope.ts';
import { recordAuditEntry } from '../platform/audit.ts';
import type { Actor, Core } from '../platform/core.ts';
import type { Db } from '../platform/db/connect.ts';
import { TenantModel } from '../platform/db/model.ts';
import { requireFound } from '../platform/errors.ts';
import { ACTIVE_STATUSES } from './pentests/model.ts';

export const getSignInTestWorkflowId = (id: string) => `sign-in-test-${id}`;

export class SignInTest extends TenantModel {
  static override tableName = 'signInTests';
  static override jsonAttributes = ['roles'];

  declare applicationId: string;
  declare status: RunStatus;
  declare roles: SignInResult[];
  declare errorMessage: string | null;
  declare completedAt: string | null;

  toView(): SignInTestView {
    const { id, applicationId, status, roles, errorMessage, createdAt, completedAt } = this;
    return { id, applicationId, status, roles, errorMessage, createdAt, completedAt };
  }
}

export const querySignInTest = (db: Db, { workspaceId, signInTestId }: SignInTestRef) =>
  SignInTest.forWorkspace(db, workspaceId).findById(signInTestId);

export const getSignInTest = async (db: Db, ref: SignInTestRef) =>
  requireFound(await querySignInTest(db, ref), 'Sign-in test');

/** Reuses a sign-in test that is still queued, because a test reads the credentials only when it starts. */
export function launchSignInTest(core: Core, actor: Actor, applicationId: string): Promise<SignInTest> {
  const workspaceId = actor.workspace.id;
  return core.db.transaction(async (trx) => {
    const app = requireFound(
      await App.forWorkspace(trx, workspaceId).findById(applicationId).forNoKeyUpdate(),
      'Application',
    );
    const ineligibility = findIneligibilityReason(await listAppDomains(trx, app));
    if (ineligibility) throw createIneligibleAppError(app, ineligibility);
    const queued = await SignInTest.forWorkspace(trx, workspaceId).findOne({ applicationId, status: 'queued' });
    if (queued) return queued;

    const test = await SignInTest.query(trx).insert({ workspaceId, applicationId }).returning('*');
    const input: SignInTestRef = { workspaceId, signInTestId: test.id };
    await core.outbox.add(trx, { workflowType: 'signInTest', workflowId: getSignInTestWorkflowId(test.id), input });
    await recordAuditEntry(trx, actor, 'app.sign_in_test_queued', app.toAuditSubject(), { signInTestId: test.id });
    return test;
  });
}

export async function startSignInTest({ db }: Core, ref: SignInTestRef): Promise<string> {
  await querySignInTest(db, ref).where({ status: 'queued' }).patch({ status: 'running' });
  return (await getSignInTest(db, ref)).applicationId;
}

export async function endSignInTest({ db }: Core, ref: SignInTestRef, outcome: RunOutcome): Promise<void> {
  const errorMessage = outcome.status === 'failed' ? outcome.error : null;
  await querySignInTest(db, ref)
    .whereIn('status', ACTIVE_STATUSES)
    .patch({ status: outcome.status, errorMessage, completedAt: new Date().toISOString() });
}
