import type { TestResult } from '../../contracts/engine.ts';
import type { EndpointSpec, Input } from '../../contracts/surface.ts';
import { classifyEndpoint } from '../../policy/classify-endpoint.ts';
import { describeFormStructure } from '../../policy/form-structure.ts';
import { isSameInput } from '../analysis/request-builder.ts';
import type { HttpResponse } from '../client/client.ts';
import { parseResponsePage } from '../resources/context.ts';
import { isRemovalOf } from '../resources/remove.ts';
import { type BaselineRejection, findBaselineRejection, findReactiveInputs, isAffectedByInput } from './baseline.ts';
import type { Check } from './check.ts';
import { type CheckRunnerOptions, createCheckRunner } from './check-runner.ts';
import { findProcessedHeaders, findProcessedNames, listInsertionInputs } from './insertion-point.ts';
import { findNextFormStep } from './next-form-step.ts';
import { getAllocatingPaths } from './readable-pages.ts';
import { findUnrestrictedNames, screenInputs } from './screening.ts';
import { testHandlerOnce } from './shared-handler.ts';
import { openTarget, type Target } from './target.ts';

type CheckRunner = ReturnType<typeof createCheckRunner>;

/** Far more than any real form has. An endpoint with more inputs would use a whole run's request budget. */
const MAX_INPUTS = 100;

/** The numeric identifiers in the hidden fields of the page's forms. */
const listHiddenIds = (response: HttpResponse) =>
  (parseResponsePage(response)?.forms ?? []).flatMap((form) => {
    const { references } = describeFormStructure(form);
    return form.fields
      .filter(({ name, value }) => references.includes(name) && /^\d{1,9}$/.test(value))
      .map(({ value }) => Number(value));
  });

/** An editor may store an empty draft each time it is opened, which shows as a rising identifier in its form. */
async function allocatesRecords(target: Target): Promise<boolean> {
  const earlierIds = target.endpoint.method === 'GET' ? listHiddenIds(target.baseline.response) : [];
  if (earlierIds.length === 0 || target.environment === 'disposable') return false;
  const ids = listHiddenIds((await target.sendProbe([])).response);
  return ids.length === earlierIds.length && ids.some((id, index) => id > (earlierIds[index] ?? id));
}

/** A generic response counts as accepted after all if an input changes it. */
export async function findConfirmedRejection(target: Target) {
  const rejection = await findBaselineRejection(target);
  const isHandled =
    rejection?.code === 'generic-response' &&
    (await isAffectedByInput(target, listInsertionInputs(target).slice(0, MAX_INPUTS)));
  return isHandled ? undefined : rejection;
}

/** The checks cannot see evidence in the part of a text response that was cut off. A download holds none. */
function recordTruncation({ baseline: { response }, recordGap }: Target) {
  const isText = /^$|^text\/|json|xml/i.test(response.header('content-type') ?? '');
  const cause = `Only the first ${Math.round(response.bytes.length / 1024 ** 2)} MB of the response were read`;
  recordGap(isText ? 'response-truncated' : 'partly-tested', cause);
}

/** Probes only the inputs that may have caused the rejection. Only a finding shows that they reached the handler. */
async function testRejectedEndpoint(
  runner: CheckRunner,
  checks: Check[],
  target: Target,
  { code, cause, probedInputs }: BaselineRejection,
): Promise<TestResult> {
  target.recordGap(code, cause);
  const candidates = probedInputs === 'none' ? [] : listInsertionInputs(target).slice(0, MAX_INPUTS);
  const isScreened = probedInputs === 'reactive' && checks.some(({ scope }) => scope === 'input');
  const inputs = isScreened ? await runner.runOrRecordGap(() => findReactiveInputs(target, candidates)) : candidates;
  // An endpoint check may build a valid request of its own, such as one for a record that it has created.
  if (candidates.length > 0) await runner.runTargetChecks(checks, target, inputs ?? []);
  return { tested: runner.hasFinding() && !runner.hasAbortedCheck(), notTested: runner.listGaps() };
}

async function runChecks(runner: CheckRunner, checks: Check[], target: Target) {
  const { originContext, runOrRecordGap } = runner;
  const { resource } = target.baseline.response;
  const isRemovable = target.environment !== 'staging' || !resource || (await target.cleaner.removeNow(resource));
  if (isRemovable) {
    const allInputs = listInsertionInputs(target);
    if (allInputs.length > MAX_INPUTS)
      originContext.recordGap('limit-reached', `Only the first ${MAX_INPUTS} inputs were tested`);
    const probesInputs = checks.some(({ scope }) => scope === 'input');
    const headers = (probesInputs && (await runOrRecordGap(() => findProcessedHeaders(target)))) || [];
    const parameterNames = (probesInputs && (await runOrRecordGap(() => findProcessedNames(target)))) || [];
    const names = (probesInputs && (await runOrRecordGap(() => findUnrestrictedNames(target)))) || [];
    for (const { name } of names)
      originContext.recordGap(
        'partly-tested',
        `"${name}" is part of the new record's URL, so it was only tested with quotes`,
      );
    const inputs = allInputs.slice(0, MAX_INPUTS).filter((input) => !names.includes(input));
    await runner.runTargetChecks(checks, target, [...inputs, ...headers, ...parameterNames]);
  } else {
    originContext.recordGap(
      'write-not-allowed',
      'Assay cannot remove the records that it creates here, so only inputs that reacted to one probe were tested in depth',
    );
    await runner.runTargetChecks(checks, target, (await runOrRecordGap(() => screenInputs(target))) ?? []);
  }
}

export interface EndpointTestOptions extends Omit<CheckRunnerOptions, 'origin' | 'item'> {
  /** Receives the form that the endpoint's submission leads to. */
  addNextStep?(endpoint: EndpointSpec): Promise<void>;
  /** The inputs that were tested in another template of the same form. */
  testedInputs?: Input[];
}

/** Takes the baseline of the endpoint's first template and runs `checks` on it. */
export async function testEndpoint(
  endpoint: EndpointSpec,
  checks: Check[],
  { addNextStep, testedInputs = [], ...options }: EndpointTestOptions,
): Promise<TestResult> {
  const runner = createCheckRunner({
    ...options,
    origin: endpoint.origin,
    item: `${endpoint.method} ${endpoint.path}`,
  });
  const { originContext, runOrRecordGap, listGaps } = runner;
  const target = await runOrRecordGap(() => openTarget(originContext, endpoint));
  if (!target) return { tested: false, notTested: listGaps() };
  const rejection = await runOrRecordGap(() => findConfirmedRejection(target));
  if (rejection) return testRejectedEndpoint(runner, checks, target, rejection);
  if (target.baseline.response.truncated && checks.length > 0) recordTruncation(target);
  if (await runOrRecordGap(() => allocatesRecords(target))) {
    (await getAllocatingPaths(target)).add(endpoint.path);
    originContext.recordGap('write-not-allowed', 'Each request for this page stores a new record');
    return { tested: false, notTested: listGaps() };
  }

  // The baseline has removed the resource, so there is nothing left to probe.
  if (target.environment === 'staging' && target.isAccepted && classifyEndpoint(endpoint).effect === 'delete') {
    const { subject, baseline } = target;
    if (subject && isRemovalOf(endpoint, subject, baseline.response)) target.cleaner.recordRemoval(subject.id);
    return { tested: true, notTested: listGaps() };
  }

  const nextStep = addNextStep && (await runOrRecordGap(() => findNextFormStep(target)));
  if (nextStep) await addNextStep(nextStep);

  const testInFull = async () => {
    const inputs = target.inputs.filter((input) => !testedInputs.some((other) => isSameInput(input, other)));
    const remainingChecks = checks.filter(({ scope }) => scope === 'input' || testedInputs.length === 0);
    await runChecks(runner, remainingChecks, { ...target, inputs });
    return !runner.hasFinding() && !runner.hasAbortedCheck();
  };
  await runOrRecordGap(() => testHandlerOnce(target, testInFull));

  // Restores the baseline values; otherwise the last probe's payload would stay in the record.
  if (/PUT|PATCH/.test(endpoint.method) && target.environment === 'disposable')
    await runOrRecordGap(() => target.send(target.buildStep('baseline')));

  return { tested: !runner.hasAbortedCheck(), notTested: listGaps() };
}
