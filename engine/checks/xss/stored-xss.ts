import { NONCE, type ProofStep } from '../../../contracts/proof.ts';
import { generateMarker } from '../../analysis/marker.ts';
import { findReflectionContexts } from '../../analysis/reflection-contexts.ts';
import { isHtmlResponse } from '../../analysis/response-diff.ts';
import { createPlaceholderValues } from '../../proof/replay.ts';
import type { OutputPage } from '../../scanner/candidate-pages.ts';
import type { InputCheck } from '../../scanner/check.ts';
import { type InsertionPoint, METACHARACTERS } from '../../scanner/insertion-point.ts';
import { buildGetStep } from '../../scanner/origin-context.ts';
import { canStoreText, isFreeText, readPages, traceMarkers } from '../../scanner/output-pages.ts';
import {
  ELEMENT_PAYLOADS,
  hasExecutableHookCall,
  hasUnencodedMetacharacter,
  selectXssPayloads,
} from '../../scanner/xss-payloads.ts';

const MAX_PAGES = 3;
const MAX_READ_PAGES = 20;

/** Stores `payload` through the insertion point, then fetches the output page. */
async function writeAndRead({ target, buildStep }: InsertionPoint, outputPage: OutputPage, payload: string) {
  const values = createPlaceholderValues();
  const { response } = await target.send(buildStep('write', payload), values);
  const [page] = await readPages(target, [outputPage], response);
  return { html: page?.response.text ?? '', nonce: values.get(NONCE) ?? '' };
}

function buildStoredXssProof(insertionPoint: InsertionPoint, { step, captures }: OutputPage, payload: string) {
  const { target } = insertionPoint;
  // The page of a new object does not exist beforehand.
  const beforeStep: ProofStep = captures ? target.buildStep('before') : { ...step, name: 'before' };
  const steps = [
    beforeStep,
    { ...insertionPoint.buildStep('store marker', payload), captures },
    { ...step, name: 'after', browser: true },
  ];
  return target.buildProof(steps, { kind: 'script-ran', via: 'stored', probe: 'after', control: 'before' });
}

export const storedXssCheck: InputCheck = {
  id: 'stored-xss',
  title: 'Stored cross-site scripting',
  cwe: 'CWE-79',
  cvss: { score: 8.7, vector: 'CVSS:3.1/AV:N/AC:L/PR:L/UI:R/S:C/C:H/I:H/A:N' },
  description:
    'The input is stored and later written into a page as markup or script. An attacker can act as every user who opens that page.',
  method:
    'A stored marker runs as script when Chromium opens a page that shows it. In any other browser it has no effect.',
  remediation:
    'Encode stored text for its output context, best through a template engine that does so by default, and use `textContent` in scripts. Pass rich text through a sanitiser with a list of allowed tags. Clean the records that are already stored.',
  budget: 140,
  scope: 'input',
  storedValueUse: 'output',
  isApplicable: (input, endpoint) => canStoreText(endpoint) && isFreeText(input),

  async *run(insertionPoint) {
    const { target, input } = insertionPoint;
    const { markers, pages } = await traceMarkers(target);
    const marker = markers.get(input);
    if (!marker) return;
    const reflectingPages = pages.filter(({ response }) => response.text.includes(marker));

    const htmlPages = reflectingPages.filter(({ response }) => isHtmlResponse(response));
    const metacharacterMarker = generateMarker();
    const metacharacterWrite =
      htmlPages.length > 0 &&
      (await insertionPoint.sendProbe(`${metacharacterMarker}${METACHARACTERS} ${metacharacterMarker}`));
    const metacharacterPages = metacharacterWrite
      ? await readPages(target, htmlPages.slice(0, MAX_READ_PAGES), metacharacterWrite.response)
      : [];
    const getReflectedHtml = (page: OutputPage) =>
      metacharacterPages.find(({ step }) => step === page.step)?.response.text ?? '';
    const isUnencoded = (page: OutputPage) =>
      Number(hasUnencodedMetacharacter(getReflectedHtml(page), metacharacterMarker));
    for (const outputPage of htmlPages.toSorted((a, b) => isUnencoded(b) - isUnencoded(a)).slice(0, MAX_PAGES)) {
      const reflectedHtml = getReflectedHtml(outputPage);
      // The payload omits the baseline value, so that it fits a short column.
      const contexts = findReflectionContexts(outputPage.response.text, marker).map((context) => ({
        ...context,
        before: context.before.replace(insertionPoint.value, ''),
      }));
      for (const payload of selectXssPayloads(contexts, '', reflectedHtml, metacharacterMarker)) {
        const { html, nonce } = await writeAndRead(insertionPoint, outputPage, payload);
        if (hasExecutableHookCall(html, nonce)) yield buildStoredXssProof(insertionPoint, outputPage, payload);
      }
    }

    // Data that only an API returns is inserted into a page by script, so it can be verified only in the browser.
    const apiPage = reflectingPages.find(({ response, captures }) => !isHtmlResponse(response) && !captures);
    if (!apiPage || htmlPages.length > 0) return;
    const homeStep = buildGetStep(
      'page',
      target.role,
      new URL(target.endpoint.recipe.formPage ?? '/', target.origin).href,
    );
    const { response } = await target.memoizePerEndpoint('home page', () => target.send(homeStep));
    if (isHtmlResponse(response) && /<script/i.test(response.text))
      yield buildStoredXssProof(insertionPoint, { step: homeStep }, ELEMENT_PAYLOADS[0] ?? '');
  },
};
