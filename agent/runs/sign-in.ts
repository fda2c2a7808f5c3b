import type { SignInResult } from '../../contracts/engine.ts';
import type { ModelSettings, UsageMeter } from '../../contracts/model.ts';
import type { EndpointSpec } from '../../contracts/surface.ts';
import { applyLoginHint, Domain } from '../../core/inventory/domains/model.ts';
import type { AppScope } from '../../core/inventory/scope.ts';
import type { Db } from '../../core/platform/db/connect.ts';
import { openModelBudget } from '../../core/scans/objectives/usage.ts';
import { Pentest } from '../../core/scans/pentests/model.ts';
import { describeSignIn } from '../sign-in.ts';
import { type AgentSession, createLlmContextFactory } from './llm-context.ts';

/** Kept low, because each attempt may send the password. */
const MAX_ATTEMPTS = 2;

/** Outside a pentest there is only one conversation, which its per-objective limits already bound. */
const UNLIMITED_METER: UsageMeter = { reserve: async () => true, settle: async () => {} };

interface FailedSignIn {
  app: AppScope;
  runId: string;
  deadline: Date;
  surface: EndpointSpec[];
  results: SignInResult[];
}

/**
 * Asks the model to describe a sign-in that was not found. A working description is stored as `loginHint`, so later
 * runs need no model for it.
 */
export async function findSignInWithModel(
  db: Db,
  settings: ModelSettings,
  session: AgentSession,
  failedSignIn: FailedSignIn,
) {
  const { app, runId, deadline, surface } = failedSignIn;
  const { engine } = session;
  const { workspaceId, domainId } = app.app;
  const inPentest = await Pentest.forWorkspace(db, workspaceId).findById(runId).select('id');
  const budget = inPentest ? await openModelBudget(db, runId, settings) : { meter: UNLIMITED_METER, deadline };
  const llmContext = (await createLlmContextFactory(settings, session, budget))(runId);

  let { results } = failedSignIn;
  let attemptCount = 0;
  const toolContext = { engine, origin: app.origin, targetId: null, redact: llmContext.redact };
  const taskResult = await describeSignIn(llmContext, toolContext, async (hint) => {
    await engine.start({ ...app.setup, credentials: applyLoginHint(app.setup.credentials, hint) });
    results = await engine.signIn({ surface });
    const failure = results.find(({ ok }) => !ok);
    if (!failure) await Domain.forWorkspace(db, workspaceId).where({ id: domainId }).patch({ loginHint: hint });
    return ++attemptCount < MAX_ATTEMPTS ? failure?.reason : undefined;
  });
  if ('failure' in taskResult)
    llmContext.log('warn', 'system', `The model could not help with the sign-in: ${taskResult.failure}`);
  return results;
}
