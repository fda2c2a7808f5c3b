import { formatPlaceholder } from '../../contracts/proof.ts';
import type { EndpointSpec, Input, PrerequisiteStep } from '../../contracts/surface.ts';
import { computeSelector, formatEndpointPath, stripSelector } from '../../http/endpoint-key.ts';
import type { HtmlForm, ParsedPage } from '../../http/html-parser.ts';
import { inferPathTemplate, matchTemplate } from '../../http/path-template.ts';
import { buildPrerequisiteSteps } from '../analysis/request-builder.ts';
import { getRedirectUrl } from '../auth/sign-in-detection.ts';
import { createFormRequest } from '../crawler/observed-request.ts';
import { parseResponsePage } from '../resources/context.ts';
import { buildGetStep } from './origin-context.ts';
import type { Target } from './target.ts';

/** With the fetch of each CSRF token, a longer chain would exceed the steps that a proof may have. */
const MAX_PREREQUISITE_WRITES = 2;

const listFieldNames = (inputs: Input[]) =>
  new Set(inputs.flatMap(({ position, name, kind }) => (position === 'query' || kind ? [] : name)));

/** Whether a known template already submits the form, as it does if the page shows the same form again. */
function isKnownForm({ surface, endpoint }: Target, form: HtmlForm, page: ParsedPage): boolean {
  const { origin, path, inputs } = createFormRequest(form, page);
  const hiddenNames = new Set(form.fields.flatMap(({ type, name }) => (type === 'hidden' ? name : [])));
  const typedNames = listFieldNames(inputs).difference(hiddenNames);
  return [endpoint, ...surface].some(
    (known) =>
      known.method === 'POST' &&
      known.origin === origin &&
      matchTemplate(known.path, path) !== null &&
      typedNames.isSubsetOf(new Set(known.recipe.inputs.map(({ name }) => name))),
  );
}

export function toPrerequisite(step: PrerequisiteStep, origin: string): PrerequisiteStep {
  const { method, url, headers, body, label, captures } = step;
  return { method, url: url.startsWith(`${origin}/`) ? url.slice(origin.length) : url, headers, body, label, captures };
}

/** `steps` end with the request whose response is `page`. */
function createNextStep(
  form: HtmlForm,
  page: ParsedPage,
  steps: PrerequisiteStep[],
  previous: EndpointSpec,
): EndpointSpec {
  const request = createFormRequest(form, page);
  const { template, values } = inferPathTemplate(request.path);
  const captures: NonNullable<PrerequisiteStep['captures']> = [];
  const selectorNames = new Set(request.selectors);
  const inputs = request.inputs.map((input): Input => {
    const { name, kind } = input;
    if (selectorNames.has(name)) return { ...input, kind: 'fixed' };
    if (!form.fields.some((field) => field.name === name && field.type === 'hidden') || kind === 'submit') return input;
    // A hidden field carries the state of the previous step.
    const capture = { name: `step${steps.length}field${captures.length + 1}`, from: 'field' as const, key: name };
    captures.push(capture);
    return { ...input, value: formatPlaceholder(capture.name), ...(kind && { kind: 'fixed' }) };
  });
  const pathInputs = Object.entries(values).map(([name, value]): Input => ({ position: 'path', name, value }));
  return {
    origin: request.origin,
    method: 'POST',
    path: formatEndpointPath(template, computeSelector(request.inputs.filter(({ name }) => selectorNames.has(name)))),
    type: 'web-endpoint',
    description: `The step after ${previous.method} ${stripSelector(previous.path)}`,
    authRequired: previous.authRequired,
    recipe: {
      inputs: [...pathInputs, ...inputs],
      prerequisites: steps.map((step) =>
        toPrerequisite(step === steps.at(-1) ? { ...step, captures } : step, request.origin),
      ),
      form: request.form,
      label: request.label,
    },
  };
}

/** Returns the unknown form that the target's accepted submission leads to, with that submission as its prerequisite. */
export async function findNextFormStep(target: Target): Promise<EndpointSpec | undefined> {
  const { endpoint, baseline, role, origin } = target;
  const earlierWrites = endpoint.recipe.prerequisites?.filter(({ method }) => method !== 'GET') ?? [];
  const isFollowed = endpoint.recipe.form && endpoint.type !== 'auth-endpoint' && target.isAccepted && !target.subject;
  if (!isFollowed || earlierWrites.length >= MAX_PREREQUISITE_WRITES) return undefined;

  const steps = [...buildPrerequisiteSteps(endpoint, 'form', role), target.buildStep('previous step')];
  let { response } = baseline;
  const redirectUrl = getRedirectUrl(response);
  if (redirectUrl) {
    // A page with an identifier shows the finished record, whose forms are tested as endpoints of their own.
    if (!redirectUrl.startsWith(`${origin}/`) || /[/=]\d{2}|\/\d|assay\d/.test(redirectUrl.slice(origin.length)))
      return undefined;
    const pageStep = buildGetStep('next step', role, redirectUrl);
    steps.push(pageStep);
    ({ response } = await target.send(pageStep));
  }
  const page = response.status === 200 ? parseResponsePage(response) : undefined;
  const form = page?.forms.find(
    (candidate) =>
      candidate.method === 'POST' &&
      candidate.action.startsWith(`${origin}/`) &&
      !candidate.fields.some(({ type }) => type === 'password') &&
      !isKnownForm(target, candidate, page),
  );
  return page && form && createNextStep(form, page, steps, endpoint);
}
