import { formatPlaceholder, type ProofStep, RECORD_MARKER } from '../../contracts/proof.ts';
import type { EndpointSpec, Input } from '../../contracts/surface.ts';
import { hasRecordMarker } from '../../http/record-marker.ts';
import { PLACEHOLDER_SECRET } from '../../http/sample-values.ts';
import { decideWrite, isCreationUnderParent } from '../../policy/classify-endpoint.ts';
import { NAME_FIELD, TAXONOMY_FIELD } from '../../policy/keywords.ts';
import { looksLikeId } from '../../policy/unsafe-actions.ts';
import {
  buildPrerequisiteSteps,
  buildRequestStep,
  isCapturedByPrerequisite,
  isSameInput,
} from '../analysis/request-builder.ts';
import { RequestNotSentError } from '../client/client.ts';
import { MissingCaptureError, type StepResult } from '../proof/replay.ts';
import { ignoreDenial } from '../resources/context.ts';
import { type EndpointReference, getEndpointType, listEndpointReferences } from '../resources/item-routes.ts';
import { findCreators, findUntypedCreators } from './find-creators.ts';
import { readLiveForm } from './live-form.ts';
import type { OriginContext } from './origin-context.ts';
import { addBoundValues, type Binding, bindToResource, buildFormStep, withInputs } from './resource-binding.ts';
import { findRejection, insertRecordMarker, omitSideEffects, repairRequest } from './valid-request.ts';

const MAX_PARENT_DEPTH = 3;
const MAX_REPAIRS = 4;

/** A write whose request is as valid as Assay could make it, with the response to it. */
export interface PreparedWrite extends Binding {
  baseline: StepResult;
  isAccepted: boolean;
  /** Optional inputs that the request had to leave out. They can still be probed. */
  omittedInputs: Input[];
}

/** Returns undefined if `role` cannot create an identifiable resource through `creator`. */
async function createResource(context: OriginContext, creator: EndpointSpec, role: string | null, depth: number) {
  const prepared = await prepareWrite(context, creator, role, depth + 1).catch((error) =>
    error instanceof MissingCaptureError ? undefined : ignoreDenial(error),
  );
  return prepared?.baseline.response.resource?.status === 'created' ? prepared : undefined;
}

/** Creates and removes one top-level resource, once in a run, to learn whether both work. */
const tryCreator = (context: OriginContext, creator: EndpointSpec, role: string | null) =>
  context.memoizePerRun(`creator ${role} ${creator.origin}${creator.path}`, async () => {
    const prepared = await createResource(context, creator, role, MAX_PARENT_DEPTH);
    const resource = prepared?.baseline.response.resource;
    return resource && { prepared, url: resource.url, isRemovable: await context.cleaner.removeNow(resource) };
  });

/** Each test gets a resource of its own, since it may break it. One that cannot be removed is shared instead. */
async function createParent(context: OriginContext, creator: EndpointSpec, role: string | null, depth: number) {
  if (listEndpointReferences(creator).length > 0) return createResource(context, creator, role, depth);
  const trial = await tryCreator(context, creator, role);
  return trial?.isRemovable ? createResource(context, creator, role, depth) : trial?.prepared;
}

async function listCreators(
  context: OriginContext,
  endpoint: EndpointSpec,
  reference: EndpointReference,
  role: string | null,
) {
  const typedCreators = findCreators(context.surface, endpoint, reference);
  if (typedCreators.length > 0) return typedCreators;
  const { index, creators } = findUntypedCreators(context.surface, endpoint, reference);
  const trials = await Array.fromAsync(creators, (creator) => tryCreator(context, creator, role));
  const hasNameAtIndex = (url?: string | null) =>
    !!url && hasRecordMarker(new URL(url).pathname.split('/')[index] ?? '');
  return creators.filter((_, at) => hasNameAtIndex(trials[at]?.url));
}

/** Creates the innermost resource that the endpoint addresses and that some endpoint can create, parents first. */
async function createSubject(context: OriginContext, endpoint: EndpointSpec, role: string | null, depth: number) {
  // Giving a resource a tag may create a shared record, which outlives the resource.
  if (depth >= MAX_PARENT_DEPTH || (TAXONOMY_FIELD.test(`${getEndpointType(endpoint)}s`) && endpoint.method === 'PUT'))
    return undefined;
  const references = listEndpointReferences(endpoint);
  const pathReferences = references.filter(({ position }) => position === 'path').reverse();
  const owner = context.roles.find(({ name }) => name === role)?.username;
  for (const reference of pathReferences.length > 0 ? pathReferences : references) {
    for (const creator of await listCreators(context, endpoint, reference, role)) {
      const parent = await createParent(context, creator, role, depth);
      const resource = parent?.baseline.response.resource;
      if (!resource) continue;
      context.cleaner.pinResource(resource.id);
      const binding = bindToResource(endpoint, reference, parent, parent.baseline, owner);
      if (binding) return binding;
    }
    // Below the run's own resource, a path may go on with a name, such as that of a file, but not with a foreign id.
    const example = endpoint.recipe.inputs.find(({ name }) => name === reference.name)?.value;
    if (reference.position === 'path' && looksLikeId(String(example ?? 1))) break;
  }
  return undefined;
}

/** A registered template may create what it addresses. The gateway still checks that the resource is the run's own. */
function bindToPrerequisites(endpoint: EndpointSpec): Binding | undefined {
  const { registered, prerequisites = [], inputs } = endpoint.recipe;
  if (!registered || prerequisites.every(({ method }) => method === 'GET')) return undefined;
  const boundInputs = inputs.map(
    (input): Input => (isCapturedByPrerequisite(endpoint, input.value) ? { ...input, kind: 'fixed' } : input),
  );
  return { endpoint: withInputs(endpoint, boundInputs), resources: [], creationSteps: [] };
}

/** In `PUT /projects/{id}/variables/{name}` the last parameter names what the request creates. */
function findNewName({ method, path, recipe }: EndpointSpec): Input | undefined {
  if (recipe.form || (method !== 'PUT' && method !== 'POST')) return undefined;
  return recipe.inputs.find(({ position, name, kind }) => position === 'path' && !kind && path.endsWith(`{${name}}`));
}

/** A resource that is addressed by its name would be lost if a probe renamed it. */
function keepName(endpoint: EndpointSpec, { id, resource, markerPlaceholder }: Binding['resources'][number]) {
  if (!hasRecordMarker(`${id} ${resource.url}`)) return endpoint;
  const isName = ({ position, kind, name }: Input) => position !== 'path' && !kind && NAME_FIELD.test(name);
  const inputs = endpoint.recipe.inputs.map(
    (input): Input => (isName(input) ? { ...input, value: markerPlaceholder, kind: 'fixed' } : input),
  );
  return withInputs(endpoint, inputs);
}

/**
 * Prepares a write for staging: creates the resources that it addresses, marks what it creates, and repairs the request
 * until the application accepts it. Throws `RequestNotSentError` if the gateway denies the request.
 */
export async function prepareWrite(
  context: OriginContext,
  original: EndpointSpec,
  role: string | null,
  depth = 0,
): Promise<PreparedWrite> {
  const { decision, reason } = decideWrite(original, {
    origins: [{ origin: original.origin, environment: 'staging' }],
    allowedActions: context.allowedActions,
    excluded: [],
    rules: [],
  });
  // Deciding here saves the requests for the form and the parents, which the gateway's denial would come after.
  if (decision === 'skip') throw new RequestNotSentError('guarded', reason, false);
  const subjectBinding = bindToPrerequisites(original) ?? (await createSubject(context, original, role, depth));
  if (!subjectBinding && decision === 'own-resources-only')
    throw new RequestNotSentError(
      'write-policy',
      `${reason}, and the run could not create a resource of its own to test it on`,
      false,
    );
  const binding = subjectBinding ?? { endpoint: original, resources: [], creationSteps: [] };
  const send = async (steps: (ProofStep | undefined)[]) =>
    (
      await context.replay(
        steps.filter((step) => step !== undefined),
        addBoundValues(binding),
      )
    ).at(-1);

  const subject = binding.resources.at(-1);
  const formPage = (await send([buildFormStep(binding.endpoint, 'form', role)]))?.response;
  const live = formPage && readLiveForm(binding, formPage);
  if (subject && original.recipe.form && !live)
    throw new RequestNotSentError(
      'write-policy',
      'The application does not offer this form for a resource that the run created',
      false,
    );
  const form = live?.form;

  let endpoint = omitSideEffects(live?.endpoint ?? binding.endpoint);
  if (subject)
    endpoint = withInputs(
      endpoint,
      endpoint.recipe.inputs.filter(({ value }) => value !== PLACEHOLDER_SECRET),
    );
  const newName = subject && findNewName(endpoint);
  if (newName)
    endpoint = withInputs(
      endpoint,
      endpoint.recipe.inputs.map((input) =>
        input === newName ? { ...input, value: formatPlaceholder(RECORD_MARKER), kind: 'fixed' } : input,
      ),
    );
  if (newName || isCreationUnderParent(original)) endpoint = insertRecordMarker(endpoint, form);
  else if (subject?.resource.marker)
    endpoint = keepName(insertRecordMarker(endpoint, form, subject.markerPlaceholder), subject);
  const allInputs = endpoint.recipe.inputs;

  for (let repairCount = 0; ; repairCount++) {
    const steps = [
      ...buildPrerequisiteSteps(endpoint, 'form for baseline', role),
      buildRequestStep(endpoint, 'baseline', role, []),
    ];
    const baseline = (await send(steps)) as StepResult;
    const { inputs } = endpoint.recipe;
    const messages = findRejection(baseline.response, formPage, inputs);
    const repaired = messages && repairCount < MAX_REPAIRS && repairRequest(endpoint, messages, form);
    if (repaired) {
      endpoint = repaired;
      continue;
    }
    const omittedInputs = allInputs.filter((input) => !inputs.some((other) => isSameInput(input, other)));
    return { ...binding, endpoint, baseline, omittedInputs, isAccepted: !messages && baseline.response.status < 400 };
  }
}
