import { formatPlaceholder, NONCE, type ProofStep } from '../../contracts/proof.ts';
import { isAccessRefused } from '../analysis/access-control.ts';
import { buildCsrfFetchStep } from '../analysis/request-builder.ts';
import type { ProofProposal } from './check.ts';
import { buildGetStep } from './origin-context.ts';
import { insertMarker, isFreeText } from './output-pages.ts';
import type { Target } from './target.ts';

/**
 * For an edit form of a record that the run created, yields a proposal for each other role that is refused the form's
 * page. The proof then shows whether that role can submit the form all the same.
 */
export async function* detectCrossRoleFormWrite(target: Target): AsyncIterable<ProofProposal> {
  const { endpoint, role: owner, origin } = target;
  const { formPage } = endpoint.recipe;
  const input = target.inputs.find(isFreeText);
  if (!target.subject || !formPage || !input || owner === null) return;
  const buildPageStep = (name: string, role: string) => buildGetStep(name, role, new URL(formPage, origin).href);
  const creationSteps = target.addPrerequisites({ steps: [], assertion: { kind: '' } }).steps;
  const createStep = creationSteps.findLast(({ method }) => method === 'POST');
  if (!createStep) return;
  const createFormUrl = creationSteps[creationSteps.indexOf(createStep) - 1]?.url;

  for (const { name: role } of target.roles.filter(({ name, privileged }) => name !== owner && !privileged)) {
    const refusedStep = buildPageStep('other role opens the form', role);
    const { response } = await target.send(refusedStep);
    if (!isAccessRefused(response, target) && response.status !== 404) continue;
    // The role gets its CSRF token from the form that creates such records.
    const tokenStep = buildCsrfFetchStep(endpoint, 'form for other role', role);
    const steps: ProofStep[] = [
      buildPageStep('before', owner),
      refusedStep,
      ...(tokenStep && createFormUrl ? [{ ...tokenStep, url: createFormUrl }] : []),
      target.buildStep('other role', [{ input, value: insertMarker(input, formatPlaceholder(NONCE)) }], role),
      buildPageStep('after', owner),
    ];
    const stepNames = { before: 'before', refused: refusedStep.name, probe: 'other role', after: 'after' };
    const assertion = { kind: 'cross-role-write', created: createStep.name, ...stepNames };
    yield { input: endpoint.recipe.inputs.findLast(({ kind }) => kind === 'fixed'), proof: { steps, assertion } };
  }
}
