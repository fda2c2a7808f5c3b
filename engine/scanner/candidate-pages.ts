import { type Capture, formatPlaceholder, type ProofStep } from '../../contracts/proof.ts';
import type { EndpointSpec, Input } from '../../contracts/surface.ts';
import { stripSelector } from '../../http/endpoint-key.ts';
import { listJsonFields } from '../analysis/ownership.ts';
import {
  buildRequestStep,
  type InputOverride,
  isCapturedByPrerequisite,
  stringifyValue,
} from '../analysis/request-builder.ts';
import { isWriteRequest } from '../analysis/request-text.ts';
import { tokenizeText } from '../analysis/response-diff.ts';
import { getRedirectUrl } from '../auth/sign-in-detection.ts';
import type { HttpResponse } from '../client/client.ts';
import { toResourceCapture } from '../proof/replay.ts';
import { buildObservedOverrides } from './endpoint-inputs.ts';
import { buildGetStep } from './origin-context.ts';
import { CREATION_PATTERN, listReadablePages } from './readable-pages.ts';
import type { Target } from './target.ts';

/** A page that may use the data that a write stored. */
export interface OutputPage {
  step: ProofStep;
  /** What the write must capture for the step to find the new object. Empty if its prerequisites do that. */
  captures?: Capture[];
}

const CREATED_ID_PLACEHOLDER = formatPlaceholder('created');

const getSingularWords = (text: string) => tokenizeText(text).map((word) => word.replace(/(?:ie|e)?s$|[ey]$/, ''));

/** Returns the type of the resource that `input` identifies: "trip" for `/trips/{id}` and for `trip_id`. */
function getIdentifiedType({ path }: EndpointSpec, { name, position }: Input): string | undefined {
  const prefix =
    position === 'path'
      ? path.slice(0, path.indexOf(`{${name}}`))
      : /^(?<type>.+?)(?:[_.-]id|Id|ID)$/.exec(name)?.groups?.type;
  if (prefix !== undefined) return getSingularWords(prefix).at(-1);
  return name === 'id' ? name : undefined;
}

/** Returns the pages to which the write's response leads, and the capture of the new object's id. */
function listResultPages({ endpoint, origin, role, baseline, subject }: Target, response: HttpResponse) {
  const pages: OutputPage[] = [];
  const addPage = (url: string, capture?: Capture) =>
    pages.push({ step: buildGetStep('page', role, url.replace(/#.*/s, '')), captures: capture && [capture] });
  const idPath = listJsonFields(response).find(([path]) => /^(?:\w+\.)?(?:id|uuid)$/.test(path))?.[0];
  let idCapture: Capture | undefined = idPath ? { name: 'created', from: 'json', key: idPath } : undefined;

  const [redirectUrl, baselineRedirectUrl] = [response, baseline.response].map((other) =>
    getRedirectUrl(other)?.replace(/#.*/s, ''),
  );
  if (redirectUrl && redirectUrl === baselineRedirectUrl) addPage(redirectUrl);
  else if (redirectUrl) {
    idCapture = { name: 'created', from: 'location', key: '' };
    addPage(redirectUrl.replace(/[^/?=]+(?=\/?$)/, CREATED_ID_PLACEHOLDER), idCapture);
  }
  const { resource } = response;
  const [id] = resource?.ids ?? [];
  if (id) idCapture = toResourceCapture('created', id, response);
  if (resource?.url && id && resource.url !== redirectUrl)
    addPage(
      resource.url.replace(new RegExp(`(?<=[/=])${RegExp.escape(id)}(?=[/&?]|$)`), CREATED_ID_PLACEHOLDER),
      idCapture,
    );
  for (const url of resource?.listUrls ?? []) addPage(url);
  if (subject?.url) addPage(subject.url);
  if (endpoint.method !== 'POST') addPage(baseline.step.url);
  if (endpoint.recipe.formPage) addPage(new URL(endpoint.recipe.formPage, origin).href);
  return { pages, idCapture };
}

/** Returns the role that reads `page`: the writer's, unless the page is only linked for another. */
function selectReaderRole({ role, roles }: Target, { recipe: { seenBy = {} }, authRequired }: EndpointSpec) {
  if (Object.hasOwn(seenBy, role ?? '') || Object.hasOwn(seenBy, '')) return role;
  const linkedRole = roles.find(({ name }) => Object.hasOwn(seenBy, name));
  return linkedRole?.name ?? role ?? (authRequired ? (roles[0]?.name ?? null) : null);
}

/** Builds the request for `page`, directed at the objects that the write addresses or creates. */
function bindPage(target: Target, page: EndpointSpec, idCapture: Capture | undefined) {
  const { endpoint } = target;
  const idsByType = new Map<string | undefined, string>();
  const collectionType = getSingularWords(
    stripSelector(endpoint.path)
      .replace(/\{[^}]*\}/g, '')
      .replace(CREATION_PATTERN, ''),
  ).at(-1);
  if (idCapture) idsByType.set(collectionType, CREATED_ID_PLACEHOLDER);
  for (const input of [...endpoint.recipe.inputs, ...target.inputs])
    idsByType.set(getIdentifiedType(endpoint, input), stringifyValue(input.value));
  if (idCapture) idsByType.getOrInsert('id', CREATED_ID_PLACEHOLDER);
  idsByType.delete(undefined);

  const boundOverrides = page.recipe.inputs.flatMap((input): InputOverride[] => {
    const value = idsByType.get(getIdentifiedType(page, input));
    return value ? [{ input, value }] : [];
  });
  const role = selectReaderRole(target, page);
  const observedOverrides = buildObservedOverrides(page, page.recipe.seenBy?.[role ?? '']?.[0]);
  const usesCreatedId = boundOverrides.some(({ value }) => value === CREATED_ID_PLACEHOLDER);
  const usesCreatedParent = boundOverrides.some(({ value }) => isCapturedByPrerequisite(endpoint, value));
  return {
    step: buildRequestStep(page, 'page', role, [...observedOverrides, ...boundOverrides]),
    captures: idCapture && usesCreatedId ? [idCapture] : usesCreatedParent ? [] : undefined,
    isBound: boundOverrides.some(({ input }) => input.position === 'path' || input.name !== 'id'),
  };
}

/**
 * Returns the pages that may use the written data: those to which `writeResponse` leads, and up to `maxOtherPages` of
 * the app's other pages. Those that address the same objects come first, then those with a similar path.
 */
export async function listCandidatePages(target: Target, writeResponse: HttpResponse, maxOtherPages: number) {
  const { endpoint, origin } = target;
  const { pages, idCapture } = listResultPages(target, writeResponse);
  const endpointWords = getSingularWords(endpoint.path);
  function computePathSimilarity({ path }: EndpointSpec) {
    const words = getSingularWords(path);
    const commonWordCount = words.filter((word) => endpointWords.includes(word)).length;
    return path === '/' ? 0.2 : commonWordCount / (words.length + endpointWords.length - commonWordCount || 1);
  }
  const otherPages = (await listReadablePages(target))
    .filter(({ type }) => type !== 'auth-endpoint')
    .map((page) => {
      const { isBound, ...outputPage } = bindPage(target, page, idCapture);
      return { outputPage, score: Number(isBound) + computePathSimilarity(page) };
    })
    .toSorted((a, b) => b.score - a.score)
    .slice(0, maxOtherPages)
    .map(({ outputPage }) => outputPage);
  const pagesByRequest = new Map<string, OutputPage>();
  for (const page of [...pages, ...otherPages]) pagesByRequest.getOrInsert(`${page.step.url} ${page.step.body}`, page);
  return [...pagesByRequest.values()].filter(({ step }) => step.url.startsWith(`${origin}/`) && !isWriteRequest(step));
}
