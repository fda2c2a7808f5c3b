import { createHash } from 'node:crypto';
import { Parser } from 'htmlparser2';
import { formatPlaceholder, NONCE, type ProofStep } from '../../contracts/proof.ts';
import type { EndpointSpec, InputRef } from '../../contracts/surface.ts';
import type { InputOverride } from '../analysis/request-builder.ts';
import { isHtmlResponse } from '../analysis/response-diff.ts';
import { RequestNotSentError } from '../client/client.ts';
import { createPlaceholderValues } from '../proof/replay.ts';
import { buildGetStep } from './origin-context.ts';
import type { Target } from './target.ts';

/** A flow from a part of the page's URL to a DOM sink that can execute it or navigate to it. */
export interface DomFlow {
  input: InputRef;
  sink: string;
  /** The value that the sink received, which contains `marker`. */
  value: string;
  marker: string;
}

const URL_SOURCE_PATTERN =
  /location\s*\.\s*(?:hash|search|href)|document\s*\.\s*(?:URL|documentURI|location|baseURI)|[sS]earchParams/;
const PARAMETER_NAME_PATTERN =
  /(?:\.get|[pP]aram\w*|[qQ]uery\w*)\(\s*["'`]([a-zA-Z_][\w-]{0,30})["'`]\s*\)|["'/][?&]?([a-zA-Z_]\w{0,30})=["'(]/g;
const MAX_INFERRED_PARAMETERS = 10;
const MAX_SCRIPTS = 12;
const FRAGMENT: InputRef = { position: 'fragment', name: '#' };

export const isPossibleHtmlPage = ({ method, type }: EndpointSpec) => method === 'GET' && type !== 'api-endpoint';

/** Returns the parameter names in a script that reads its page's URL; undefined for one that does not. */
const extractParameterNames = (script: string) =>
  URL_SOURCE_PATTERN.test(script)
    ? [...script.matchAll(PARAMETER_NAME_PATTERN)]
        .map((match) => match[1] ?? match[2] ?? '')
        .slice(0, MAX_INFERRED_PARAMETERS)
    : undefined;

function parsePageScripts(html: string) {
  const page = { inline: '', sources: [] as string[], ids: new Set<string>() };
  let isInScript = false;
  new Parser({
    onopentag(name, attributes) {
      isInScript = name === 'script';
      if (isInScript && attributes.src) page.sources.push(attributes.src);
      if (attributes.id) page.ids.add(attributes.id.replace(/\d+/g, ''));
      if (attributes.onload) page.inline += attributes.onload;
    },
    ontext(text) {
      if (isInScript) page.inline += text;
    },
    onclosetag() {
      isInScript = false;
    },
  }).end(html);
  return page;
}

/**
 * Builds a browser step for the page with `values` in its URL. They are encoded only as far as a browser would encode
 * them.
 */
export function buildBrowserStep(target: Target, name: string, values: [InputRef, string][]): ProofStep {
  const fragment = values.find(([input]) => input.position === 'fragment')?.[1];
  const overrides = values
    .filter(([input]) => input.position !== 'fragment')
    .map(
      ([input, text]): InputOverride => ({
        input,
        value: encodeURI(text).replace(/[&#+]/g, encodeURIComponent),
        raw: true,
      }),
    );
  const step = target.buildStep(name, overrides);
  return { ...step, url: fragment === undefined ? step.url : `${step.url}#${fragment}`, browser: true };
}

async function traceMarkers(target: Target, inputs: InputRef[]) {
  const values = createPlaceholderValues();
  const buildMarker = (nonce: string | undefined, index: number) => `zq${nonce}i${index}z`;
  const markedInputs = inputs.map((input, index): [InputRef, string] => [
    input,
    buildMarker(formatPlaceholder(NONCE), index),
  ]);
  const { rendering, response } = await target.send(buildBrowserStep(target, 'trace', markedInputs), values);
  const { inline } = parsePageScripts(response.text);
  const flows = inputs.flatMap((input, index) => {
    const marker = buildMarker(values.get(NONCE), index);
    // A marker that the server writes into a script is a reflection, which other checks test.
    if (inline.includes(marker)) return [];
    return (rendering?.sinks ?? [])
      .filter(({ value }) => value.includes(marker))
      .map((sink) => ({ ...sink, input, marker }));
  });
  return { flows, status: response.status };
}

async function findDomFlows(target: Target): Promise<DomFlow[]> {
  const { response } = target.baseline;
  if (!isHtmlResponse(response) || response.header('location')) return [];
  const { inline, sources, ids } = parsePageScripts(response.text);
  const namesByScript = [extractParameterNames(inline)];
  const urls = sources.slice(0, MAX_SCRIPTS).flatMap((source) => URL.parse(source, response.url)?.href ?? []);
  for (const url of urls) {
    const fetchParameterNames = async () =>
      extractParameterNames((await target.send(buildGetStep('script', target.role, url))).response.text);
    // Only the browser can load a script from a CDN, so such a script is assumed to read the URL.
    const ignoreUnsentRequest = (error: unknown) => (error instanceof RequestNotSentError ? [] : Promise.reject(error));
    namesByScript.push(
      url.startsWith(`${target.origin}/`)
        ? await target.memoizePerRun(`script ${url}`, () => fetchParameterNames().catch(ignoreUnsentRequest))
        : [],
    );
  }
  if (!namesByScript.some(Boolean)) return [];

  const knownNames = target.inputs.filter(({ position }) => position === 'query').map(({ name }) => name);
  const inferredNames = [...new Set(namesByScript.flatMap((names) => names ?? []))]
    .filter((name) => !knownNames.includes(name))
    .slice(0, MAX_INFERRED_PARAMETERS);
  const toQueryInput = (name: string): InputRef => ({ position: 'query', name });
  // Pages with the same scripts, elements and parameters behave alike, so only the first is opened.
  const pageFingerprint = createHash('sha256')
    .update(JSON.stringify([urls, namesByScript[0] && inline, [...ids], knownNames]))
    .digest('hex');
  if (
    (await target.memoizePerRun(`page like ${pageFingerprint}`, async () => target.endpoint.path)) !==
    target.endpoint.path
  )
    return [];

  const { flows, status } = await traceMarkers(target, [
    ...[...knownNames, ...inferredNames].map(toQueryInput),
    FRAGMENT,
  ]);
  // With markers as ids, the server may have returned an error page instead of the page with the script.
  if (flows.length > 0 || status === response.status) return flows;
  return (await traceMarkers(target, [...inferredNames.map(toQueryInput), FRAGMENT])).flows;
}

/**
 * Opens the page with a marker in each part of its URL, and returns the sinks that they reach. Memoized for each
 * endpoint.
 */
export const getDomFlows = (target: Target) => target.memoizePerEndpoint('flows', () => findDomFlows(target));
