import { formatPlaceholder, PASSWORD, type ProofStep } from '../../../contracts/proof.ts';
import type { EndpointSpec } from '../../../contracts/surface.ts';
import { POSSIBLE_PASSWORD_NAME } from '../../../policy/secret-names.ts';
import { looksLikeSignIn, looksLikeSignUp } from '../../../policy/unsafe-actions.ts';
import { isAccessGranted } from '../../analysis/access-control.ts';
import { listJsonFields } from '../../analysis/ownership.ts';
import { buildRequestStep, type InputOverride } from '../../analysis/request-builder.ts';
import { findRecordWithMarker, getEscalatedValue, getResourceMarker } from '../../proof/assertions/field-accepted.ts';
import { createPlaceholderValues, MissingCaptureError } from '../../proof/replay.ts';
import type { EndpointCheck } from '../../scanner/check.ts';
import {
  addJsonCapture,
  buildItemSteps,
  buildMarkerOverrides,
  filterFreeTextInputs,
  findIdPath,
  findItemEndpoints,
  runIfPolicyAllows,
} from '../../scanner/resources.ts';
import type { Target } from '../../scanner/target.ts';

type StepKind = 'control' | 'probe';
/**
 * Builds the steps that read the resource which the control or the probe created; the last step's response contains it.
 */
type ReadStrategy = (stepKind: StepKind) => ProofStep[];

const MAX_LIST_ENDPOINTS = 3;

const buildIdentityOverrides = ({ recipe }: EndpointSpec, stepKind: StepKind): InputOverride[] => [
  ...buildMarkerOverrides(recipe.inputs, getResourceMarker(stepKind)),
  ...recipe.inputs
    .filter(({ name }) => POSSIBLE_PASSWORD_NAME.test(name))
    .map((input) => ({ input, value: formatPlaceholder(PASSWORD) })),
];

/**
 * Yields the ways to read a new resource, most likely first: by its URL, by signing in as it, from a list, from the
 * create response.
 */
async function* generateReadStrategies(
  target: Target,
  hasId: boolean,
  values: Map<string, string>,
): AsyncIterable<ReadStrategy> {
  const { endpoint, surface, role, origin } = target;
  const itemEndpoint = findItemEndpoints(endpoint, surface).find(({ method }) => method === 'GET');
  const roleNames = [role, ...target.roles.map(({ name }) => name)];
  const selectReadRole = ({ authRequired }: EndpointSpec) => (authRequired ? (roleNames.find(Boolean) ?? null) : role);
  if (itemEndpoint)
    yield (stepKind) =>
      buildItemSteps(
        itemEndpoint,
        `read ${stepKind}`,
        selectReadRole(itemEndpoint),
        hasId ? formatPlaceholder(`${stepKind}id`) : getResourceMarker(stepKind),
      );

  const pages = surface.filter(
    (candidate) => candidate.method === 'GET' && candidate.origin === origin && !candidate.path.includes('{'),
  );
  const profileEndpoint = pages.find(({ path }) => /\/(?:me|self|whoami|profile|account)\/?$/.test(path));
  const loginEndpoint = surface.find(
    (candidate) =>
      candidate.method === 'POST' &&
      candidate.type === 'auth-endpoint' &&
      looksLikeSignIn(candidate.path) &&
      !looksLikeSignUp(candidate.path),
  );
  if (profileEndpoint && loginEndpoint && looksLikeSignUp(endpoint.path) && !loginEndpoint.recipe.formPage) {
    const buildLoginStep = (stepKind: StepKind) =>
      buildRequestStep(loginEndpoint, `sign in as ${stepKind}`, null, buildIdentityOverrides(loginEndpoint, stepKind));
    const response = (await runIfPolicyAllows(target, () => target.replay([buildLoginStep('control')], values)))?.[0]
      ?.response;
    const tokenPath =
      response && listJsonFields(response).find(([path]) => /(?<!refresh.?)(?:token|jwt)$/i.test(path))?.[0];
    const bearerOverride: InputOverride = {
      input: { position: 'header', name: 'authorization' },
      value: `Bearer ${formatPlaceholder('bearer')}`,
    };
    if (tokenPath)
      yield (stepKind) => [
        addJsonCapture(buildLoginStep(stepKind), 'bearer', tokenPath),
        buildRequestStep(profileEndpoint, `read ${stepKind}`, null, [bearerOverride]),
      ];
  }

  const collection = endpoint.path.replace(/\/(?:new|create|add|register|sign-?up)$/, '');
  for (const listEndpoint of pages
    .filter(({ path }) => collection.length > 1 && `${path}/`.startsWith(`${collection}/`))
    .slice(0, MAX_LIST_ENDPOINTS)) {
    yield (stepKind) => [buildRequestStep(listEndpoint, `read ${stepKind}`, selectReadRole(listEndpoint), [])];
  }
  yield () => [];
}

export const massAssignmentCheck: EndpointCheck = {
  id: 'mass-assignment',
  title: 'Mass assignment',
  cwe: 'CWE-915',
  cvss: { score: 8.1, vector: 'CVSS:3.1/AV:N/AC:L/PR:L/UI:N/S:U/C:H/I:H/A:N' },
  description:
    'The request’s fields are copied into the new record, including ones that only the server should set. Users can give themselves a privileged role or a balance.',
  method:
    'Of two objects that the run creates, the one sent with a field such as `admin` stores it. An account gets a random password that is never stored. Both are deleted where the application allows it, and listed in the finding otherwise.',
  remediation: 'Copy only an allowlist of fields from the request, and set roles, owners and balances on the server.',
  budget: 40,
  scope: 'endpoint',
  isApplicable: ({ method, path, recipe }) =>
    method === 'POST' &&
    (looksLikeSignUp(path) || !looksLikeSignIn(path)) &&
    filterFreeTextInputs(recipe.inputs).some(
      ({ position }) => position === 'json' || (position === 'form' && looksLikeSignUp(path)),
    ),
  // The baseline request signs up with a username that already exists by the time of a retest.
  statusesAfterFix: [400, 409, 422],

  async *run(target) {
    const { endpoint, role, roles, baseline } = target;
    if (!target.isWrite || roles.some(({ name, privileged }) => privileged && name === role)) return;
    const isSignUp = looksLikeSignUp(endpoint.path);
    if (
      !isSignUp &&
      ![400, 409, 422].includes(baseline.response.status) &&
      listJsonFields(baseline.response).length === 0
    )
      return;
    const values = createPlaceholderValues();
    const createResult = await target.send(
      target.buildStep('control', buildIdentityOverrides(endpoint, 'control')),
      values,
    );
    if (
      createResult.response.status >= 400 ||
      (createResult.response.status < 300 && !isAccessGranted(createResult.response, target))
    )
      return;
    const idPath = findIdPath(createResult);
    if (idPath)
      values.set('controlid', listJsonFields(createResult.response).find(([path]) => path === idPath)?.[1] ?? '');

    const findEscalatableFields = async (readStrategy: ReadStrategy) => {
      const results = await runIfPolicyAllows(target, () => target.replay(readStrategy('control'), values)).catch(
        (error) => {
          if (!(error instanceof MissingCaptureError)) throw error;
        },
      );
      const record =
        results &&
        findRecordWithMarker(
          (results.at(-1) ?? createResult).response,
          getResourceMarker('control', values.get('nonce')),
        );
      return Object.entries(record ?? {}).filter(([field, value]) => getEscalatedValue(field, value) !== undefined);
    };
    let match: { readStrategy: ReadStrategy; fields: [string, unknown][] } | undefined;
    for await (const readStrategy of generateReadStrategies(target, idPath !== undefined, values)) {
      const fields = await findEscalatableFields(readStrategy);
      if (fields.length > 0) match = { readStrategy, fields };
      if (match) break;
    }
    if (!match) return;

    const deleteEndpoint =
      idPath && findItemEndpoints(endpoint, target.surface).find(({ method }) => method === 'DELETE');
    const buildDeleteSteps = (stepKind: StepKind) =>
      deleteEndpoint
        ? buildItemSteps(deleteEndpoint, `delete ${stepKind}`, role, formatPlaceholder(`${stepKind}id`))
        : [];
    const deleteResult = (
      await runIfPolicyAllows(target, () => target.replay(buildDeleteSteps('control'), values))
    )?.at(-1);
    const cleanupSteps =
      deleteResult && deleteResult.response.status < 300
        ? [...buildDeleteSteps('probe'), ...buildDeleteSteps('control')]
        : [];

    const { position, name: siblingName } = filterFreeTextInputs(endpoint.recipe.inputs)[0] ?? {
      position: 'json',
      name: '',
    };
    for (const [field, value] of match.fields.slice(0, 3)) {
      // Adds the field next to the other fields, also where they are nested: `user.name`, `user[name]`.
      const input = { position, name: siblingName.replace(/\w+(?=\]?$)/, field) };
      const buildCreateAndReadSteps = (stepKind: StepKind, overrides: InputOverride[]) => [
        addJsonCapture(
          target.buildStep(stepKind, [...buildIdentityOverrides(endpoint, stepKind), ...overrides]),
          `${stepKind}id`,
          idPath,
        ),
        ...match.readStrategy(stepKind),
      ];
      const [controlSteps, probeSteps] = [
        buildCreateAndReadSteps('control', []),
        buildCreateAndReadSteps('probe', [{ input, value: getEscalatedValue(field, value) }]),
      ];
      const [controlRead, read] = [controlSteps, probeSteps].map((steps) => steps.at(-1)?.name);
      const assertion = { kind: 'field-accepted', field, control: 'control', controlRead, probe: 'probe', read };
      yield { input, proof: target.buildProof([...controlSteps, ...probeSteps, ...cleanupSteps], assertion) };
    }
  },
};
