import { formatPlaceholder, NONCE } from '../../contracts/proof.ts';
import type { EndpointSpec } from '../../contracts/surface.ts';
import { isAccessGranted } from '../analysis/access-control.ts';
import { generateMarker } from '../analysis/marker.ts';
import { createPlaceholderValues } from '../proof/replay.ts';
import type { ProofProposal } from './check.ts';
import {
  addJsonCapture,
  buildItemSteps,
  buildMarkerOverrides,
  filterFreeTextInputs,
  findIdPath,
  findItemEndpoints,
  ID_PLACEHOLDER,
  runIfPolicyAllows,
} from './resources.ts';
import type { Target } from './target.ts';

/** Returns the POST endpoint that creates the resources which `itemEndpoint` accesses. */
export const findCreateEndpoint = (itemEndpoint: { method: string; path: string }, surface: EndpointSpec[]) =>
  surface.find(
    (candidate) =>
      candidate.method === 'POST' &&
      findItemEndpoints(candidate, surface).some(({ path }) => path === itemEndpoint.path),
  );

/**
 * Creates resources through `target`, and yields a proposal for each other role that can read, update or delete them.
 */
export async function* detectCrossRoleAccess(target: Target): AsyncIterable<ProofProposal> {
  const { endpoint, surface, role: owner, baseline } = target;
  const itemEndpoints = findItemEndpoints(endpoint, surface);
  const readEndpoint = itemEndpoints.find(({ method }) => method === 'GET');
  const idPath = findIdPath(baseline);
  if (!readEndpoint || !idPath || owner === null || !isAccessGranted(baseline.response, target)) return;
  const input = { position: 'path', name: /\{([^}]+)\}\/?$/.exec(readEndpoint.path)?.[1] ?? '' } as const;
  const buildCreateStep = (marker = generateMarker()) =>
    addJsonCapture(target.buildStep('owner creates', buildMarkerOverrides(target.inputs, marker)), 'id', idPath);
  const buildReadSteps = (name: string, role: string | null = owner, id = ID_PLACEHOLDER) =>
    buildItemSteps(readEndpoint, name, role, id);
  const values = createPlaceholderValues();
  if (!isAccessGranted((await target.send(buildCreateStep(), values)).response, target) || !values.has('id')) return;

  for (const { name: otherRole } of target.roles.filter(({ name, privileged }) => name !== owner && !privileged)) {
    // A read endpoint with observed ids (`seenBy`) is tested separately, on those ids.
    for (const itemEndpoint of itemEndpoints
      .filter((candidate) => candidate !== readEndpoint || !candidate.recipe.seenBy)
      .toSorted(compareDeleteLast)) {
      const textInputs = filterFreeTextInputs(itemEndpoint.recipe.inputs).slice(0, 1);
      if (itemEndpoint.method === 'POST' || (/^P/.test(itemEndpoint.method) && textInputs.length === 0)) continue;
      const overrides = buildMarkerOverrides(textInputs, `zq${formatPlaceholder(NONCE)}`);
      const probeSteps = buildItemSteps(itemEndpoint, 'other role', otherRole, ID_PLACEHOLDER, overrides);
      const response = (await runIfPolicyAllows(target, () => target.replay(probeSteps, values)))?.at(-1)?.response;
      if (!response || !isAccessGranted(response, target)) continue;

      const createStepName = 'owner creates';
      const proof =
        itemEndpoint === readEndpoint
          ? target.buildProof(
              [
                buildCreateStep(),
                ...buildReadSteps('owner reads'),
                ...probeSteps,
                ...buildReadSteps('anonymous', null),
                ...buildReadSteps('no such object', owner, '987654321'),
              ],
              {
                kind: 'cross-role-read',
                created: createStepName,
                owner: 'owner reads',
                probe: 'other role',
                signedOut: 'anonymous',
                absent: 'no such object',
              },
            )
          : {
              steps: [
                ...target.buildProof([buildCreateStep()], { kind: '' }).steps,
                ...buildReadSteps('before'),
                ...probeSteps,
                ...buildReadSteps('after'),
              ],
              assertion: {
                kind: 'cross-role-write',
                created: createStepName,
                before: 'before',
                probe: 'other role',
                after: 'after',
              },
            };
      yield { endpoint: itemEndpoint, input, proof };
      if (itemEndpoint.method === 'DELETE') return;
    }
  }
  const deleteEndpoint = itemEndpoints.find(({ method }) => method === 'DELETE');
  if (deleteEndpoint)
    await runIfPolicyAllows(target, () =>
      target.replay(buildItemSteps(deleteEndpoint, 'clean up', owner, ID_PLACEHOLDER), values),
    );
}

const compareDeleteLast = (a: EndpointSpec, b: EndpointSpec) =>
  Number(a.method === 'DELETE') - Number(b.method === 'DELETE');
