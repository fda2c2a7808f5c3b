import type { EndpointSpec, Input } from '../../contracts/surface.ts';
import { isGraphqlQueryPath } from '../../http/endpoint-key.ts';
import { PASS_SUBSTRING } from '../../policy/secret-names.ts';
import { generateMarker } from '../analysis/marker.ts';
import { stringifyValue } from '../analysis/request-builder.ts';
import { type HttpResponse, RequestNotSentError } from '../client/client.ts';
import { createPlaceholderValues, extractCapturedValue, getSentValues, MissingCaptureError } from '../proof/replay.ts';
import { listCandidatePages, type OutputPage } from './candidate-pages.ts';
import { listLeafInputs } from './insertion-point.ts';
import type { Target } from './target.ts';
import { findRejection } from './valid-request.ts';

export type PageResult = OutputPage & { response: HttpResponse };

/** The pages that are read after every write, besides those to which its response leads. */
const MIN_OTHER_PAGES = 8;
const MAX_OTHER_PAGES = 150;
/** An app's write endpoints share this many pages, so that the cost does not grow with the square of its size. */
const OTHER_PAGES_PER_RUN = 1000;

/** Whether the input is user-entered text. A marker in an id or a setting would only make the write fail validation. */
export const isFreeText = ({ name, value, position, choice }: Input) =>
  typeof value === 'string' &&
  !choice &&
  ['form', 'json', 'multipart', 'graphql', 'xml'].includes(position) &&
  !/^[\d.:+-]+$|^(?:true|false|on|off)$/.test(value) &&
  !PASS_SUBSTRING.test(name) &&
  !/(?:^|[_.-])id$/i.test(name);

/** Inserts `marker` into the input's value. An email address stays valid. */
export const insertMarker = ({ value }: Input, marker: string) =>
  stringifyValue(value).replace(/@|$/, (atSign) => marker + atSign);

export const canStoreText = ({ method, path, type }: EndpointSpec) =>
  ['POST', 'PUT', 'PATCH'].includes(method) && !isGraphqlQueryPath(path) && type !== 'auth-endpoint';

/** Sends one write with `buildValue` in each of `inputs`. If it is rejected, the inputs that cause that are left out. */
export async function sendAcceptedWrite(target: Target, inputs: Input[], buildValue: (input: Input) => string) {
  const isRedirect = ({ status }: HttpResponse) => status >= 300 && status < 400;
  async function sendWrite(writtenInputs: Input[]) {
    const step = target.buildStep(
      'write',
      writtenInputs.map((input) => ({ input, value: buildValue(input) })),
    );
    const { response } = await target.send(step);
    // A form that redirects on success is shown again on a validation error.
    const isAccepted =
      response.status < 400 &&
      (isRedirect(response) || !isRedirect(target.baseline.response)) &&
      !findRejection(response, target.baseline.response, target.inputs);
    return isAccepted ? { step, response, inputs: writtenInputs } : undefined;
  }
  const combinedWrite = inputs.length > 0 ? await sendWrite(inputs) : undefined;
  if (combinedWrite || inputs.length < 2) return combinedWrite;
  const acceptedInputs: Input[] = [];
  for (const input of inputs) if (await sendWrite([input])) acceptedInputs.push(input);
  return acceptedInputs.length > 0 ? sendWrite(acceptedInputs) : undefined;
}

/** Requests `pages` for the object that `writeResponse` created, and returns those that responded. */
export async function readPages(target: Target, pages: OutputPage[], writeResponse: HttpResponse) {
  const results: PageResult[] = [];
  for (const { step, captures } of pages) {
    // The page may address a parent that the write's prerequisites created.
    const values = new Map([...getSentValues(writeResponse), ...createPlaceholderValues()]);
    for (const capture of captures ?? []) {
      const value = extractCapturedValue(capture, writeResponse);
      if (value !== undefined) values.set(capture.name, value);
    }
    try {
      for (const { response } of await target.replay([step], values)) results.push({ step, captures, response });
    } catch (error) {
      // A page that is denied or does not respond is a coverage gap of its own endpoint, not of this one.
      const isPageFailure =
        error instanceof RequestNotSentError && (!error.incomplete || ['timeout', 'unreachable'].includes(error.code));
      if (!isPageFailure && !(error instanceof MissingCaptureError)) throw error;
    }
  }
  return results;
}

/** Stores a marker in each of `inputs`. Returns the accepted markers, and the pages that may use them. */
async function writeMarkers(target: Target, inputs: Input[], maxOtherPages: number) {
  const markers = new Map(inputs.map((input) => [input, generateMarker()]));
  const write = await sendAcceptedWrite(target, inputs, (input) => insertMarker(input, markers.get(input) ?? ''));
  for (const input of inputs) if (!write?.inputs.includes(input)) markers.delete(input);
  const pages =
    write && (await readPages(target, await listCandidatePages(target, write.response, maxOtherPages), write.response));
  return { markers, pages: pages ?? [] };
}

/** Stores a marker in each of `inputs`, and returns the related pages that then show the writer any of them. */
export async function findOutputPages(target: Target, inputs: Input[]): Promise<PageResult[]> {
  const { markers, pages } = await writeMarkers(target, inputs, MIN_OTHER_PAGES);
  return pages.filter(
    ({ step, response }) =>
      step.role === target.role && markers.values().some((marker) => response.text.includes(marker)),
  );
}

/** Stores a marker in each free-text input and reads the app's pages, once for each target. */
export const traceMarkers = (target: Target) =>
  target.memoizePerEndpoint('stored markers', () => {
    const pageShare = Math.floor(OTHER_PAGES_PER_RUN / target.surface.filter(canStoreText).length);
    const maxOtherPages = Math.max(MIN_OTHER_PAGES, target.isWrite ? Math.min(pageShare, MAX_OTHER_PAGES) : 0);
    return writeMarkers(
      target,
      canStoreText(target.endpoint) ? listLeafInputs(target).filter(isFreeText) : [],
      maxOtherPages,
    );
  });
