import type { TestResult } from '../../contracts/engine.ts';
import type { Finding } from '../../contracts/finding.ts';
import { createGap, isBaselineGap } from '../../contracts/gap-codes.ts';
import { isPrerequisiteStep } from '../../contracts/proof.ts';
import type { EndpointSpec, Input } from '../../contracts/surface.ts';
import { computeInputOverlap, listTemplates, parseRequestTemplate } from '../../http/request-template.ts';
import { applyVariant, listSentValues, listSourceVariants } from '../../http/source-variants.ts';
import { isSameInput } from '../analysis/request-builder.ts';
import type { Check } from './check.ts';
import { getProbedInputs } from './endpoint-inputs.ts';
import { type EndpointTestOptions, testEndpoint } from './test-endpoint.ts';

interface TemplateTestOptions extends Omit<EndpointTestOptions, 'addNextStep'> {
  /** Stores a form that only an earlier submission leads to. */
  reportEndpoint(endpoint: EndpointSpec): Promise<void>;
  /** Returns the checks for such a form, which the run's plan does not cover. */
  selectChecks(endpoint: EndpointSpec): Check[];
}

/** Whether `form` is the form `other` with further fields, such as one that says where to return to. */
function isSameForm(other: EndpointSpec, form: EndpointSpec): boolean {
  const listFields = ({ recipe }: EndpointSpec) =>
    recipe.inputs.map(({ position, name, kind, value }) =>
      JSON.stringify([position, name, kind === 'submit' && value]),
    );
  const isSameAction = !form.recipe.registered && other.path === form.path && other.recipe.label === form.recipe.label;
  return isSameAction && !!form.recipe.form && new Set(listFields(other)).isSubsetOf(new Set(listFields(form)));
}

/** A model registers a template to repair another. Whichever of the two works stands for both, if it has all inputs. */
const isSupersededBy = (template: EndpointSpec, other: EndpointSpec) =>
  !!(template.recipe.registered ?? other.recipe.registered) &&
  getProbedInputs(template).every((input) => other.recipe.inputs.some((candidate) => isSameInput(candidate, input)));

/** A variant from source analysis is a guess, so its rejection does not make the run incomplete. */
function downgradeRejection({ tested, notTested }: TestResult): TestResult {
  const gaps = notTested.map((gap) =>
    !tested && (isBaselineGap(gap) || gap.code === 'server-error')
      ? createGap(gap.item, 'partly-tested', `A request for a branch in the source was not accepted: ${gap.cause}`)
      : gap,
  );
  return { tested, notTested: gaps };
}

/**
 * Tests each template of the endpoint, then the forms that they lead to, then its variants from source analysis.
 * A vulnerability that they share is reported once.
 */
export async function testTemplates(
  endpoint: EndpointSpec,
  checks: Check[],
  options: TemplateTestOptions,
): Promise<TestResult> {
  const statuses = new Map<string, Finding['status']>();
  async function reportFinding(finding: Finding) {
    const key = JSON.stringify([finding.flawClass, finding.endpoint, finding.input]);
    if (statuses.get(key) === 'open' || statuses.get(key) === finding.status) return;
    statuses.set(key, finding.status);
    await options.reportFinding(finding);
  }

  const pending = listTemplates(endpoint)
    .toSorted((a, b) => (a.recipe.form ? a.recipe.inputs.length - b.recipe.inputs.length : 0))
    .map((template) => ({ template, checks }));
  async function addNextStep(template: EndpointSpec) {
    pending.push({ template, checks: options.selectChecks(template) });
    await options.reportEndpoint(template);
  }
  const results: TestResult[] = [];
  const testedTemplates: EndpointSpec[] = [];
  for (const next of pending) {
    const applicableChecks = next.checks.filter(
      (check) =>
        pending.length === 1 || check.scope !== 'endpoint' || check.isApplicable(next.template, options.client.roles),
    );
    const testedInputs = testedTemplates.filter((other) => isSameForm(other, next.template)).flatMap(getProbedInputs);
    const templateOptions = { ...options, reportFinding, addNextStep, testedInputs };
    const result = await testEndpoint(next.template, applicableChecks, templateOptions);
    if (result.tested) testedTemplates.push(next.template);
    results.push(result);
  }
  const allGaps = pending.flatMap(({ template }, index) => {
    const { tested = false, notTested = [] } = results[index] ?? {};
    return !tested && testedTemplates.some((other) => isSupersededBy(template, other)) ? [] : notTested;
  });
  const inputChecks = checks.filter(({ scope }) => scope === 'input');
  for (const variant of inputChecks.length ? listSourceVariants(endpoint) : []) {
    const result = downgradeRejection(await testEndpoint(variant, inputChecks, { ...options, reportFinding }));
    results.push(result);
    allGaps.push(...result.notTested);
  }
  const gaps = new Map(allGaps.map((gap) => [JSON.stringify(gap), gap]));
  return { tested: results.some(({ tested }) => tested), notTested: [...gaps.values()] };
}

/** Returns the template of `endpoint` on which the finding was proven: the one that its proof's requests resemble most. */
export function selectTemplate(endpoint: EndpointSpec, { proof, input }: Finding): EndpointSpec {
  const wasSent = (change: Input) =>
    proof.steps.some((step) => {
      const values = listSentValues(step, change);
      return change.name === input?.name ? values.length > 0 : values.includes(String(change.value));
    });
  const [changes] =
    endpoint.recipe.sourceVariants
      ?.filter((variant) => variant.every(wasSent))
      .toSorted((a, b) => b.length - a.length) ?? [];
  if (changes) return { ...endpoint, recipe: applyVariant(endpoint.recipe, changes) };
  const sentInputs = proof.steps
    .filter((step) => step.method === endpoint.method && !isPrerequisiteStep(step))
    .map((step) => parseRequestTemplate(step).inputs);
  const getOverlap = ({ recipe }: EndpointSpec) =>
    Math.max(0, ...sentInputs.map((inputs) => computeInputOverlap(inputs, recipe.inputs)));
  const compareTemplates = (a: EndpointSpec, b: EndpointSpec) =>
    getOverlap(b) - getOverlap(a) || Number(!!b.recipe.registered) - Number(!!a.recipe.registered);
  return listTemplates(endpoint).toSorted(compareTemplates)[0] ?? endpoint;
}
