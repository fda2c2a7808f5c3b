import type { ParsedPage } from '../../http/html-parser.ts';
import { computeDigest } from './frontier.ts';

const MAX_SHELL_TEXT_LENGTH = 200;
/** The strings of a script up to this length are its arguments, as in `load("orders")`. Longer ones hold data. */
const MAX_SHORT_SCRIPT_LENGTH = 200;
const DATA_LOADING_CODE = /\bfetch\s*\(|XMLHttpRequest|WebSocket|\baxios\b|\$\.(ajax|get|post|getJSON)\b|\bimport\b/;
const ACTIVE_CODE = /[\w\]]\s*\(|\b(location|innerHTML|href|src|action)\s*=/;
const STRING_LITERAL = /"(?:[^"\\\n]|\\.){0,5000}"|'(?:[^'\\\n]|\\.){0,5000}'/g;

/**
 * `shell`: scripts render the whole page. `mixed`: they load part of it. `enhanced`: the server renders it, and scripts
 * may add to it. `undefined`: it has no script that acts.
 */
export type RenderingMode = 'shell' | 'mixed' | 'enhanced';

export function getRenderingMode(page: ParsedPage): RenderingMode | undefined {
  const loadsData = page.code.some((code) => DATA_LOADING_CODE.test(code));
  if (page.scripts.length === 0 && !loadsData && !(page.hasAppRoot && page.code.length > 0))
    return page.code.some((code) => ACTIVE_CODE.test(code)) ? 'enhanced' : undefined;
  const hasLittleText = page.text.length < MAX_SHELL_TEXT_LENGTH;
  if (hasLittleText && (page.hasAppRoot || (page.forms.length === 0 && page.links.length === 0))) return 'shell';
  return page.hasAppRoot || loadsData ? 'mixed' : 'enhanced';
}

/** Whether a feature is only an attribute's name or an id, which many pages have and no script may read. */
export const isWeakFeature = (feature: string) => /^(#|data-[^=]*$)/.test(feature);

const getFileStem = (url: string) => new URL(url).pathname.split('/').findLast(Boolean)?.replace(/\..*/s, '');

/** The distinct words of a script, without ids, tokens and data. */
function describeCode(code: string): string {
  const text = code.length > MAX_SHORT_SCRIPT_LENGTH ? code.replace(STRING_LITERAL, '') : code;
  if (!ACTIVE_CODE.test(text)) return '';
  return [...new Set(text.match(/[\w$]+/g)?.filter((word) => !/\d/.test(word)))].sort().join(' ');
}

/**
 * Returns what decides the behaviour of a page's scripts: the script files, the inline code, and the elements that
 * scripts attach to. A page whose features were all rendered before shows nothing new in a browser.
 */
export function listLayoutFeatures({ url: pageUrl, scripts, code, scriptHooks }: ParsedPage): string[] {
  const scriptUrls = scripts.map((url) => url.replace(/[?&][^=&]*=[^&]*\d[^&]*/g, ''));
  // Other pages may load `checkout.js` too, but it does its main work on `/checkout`.
  const pageName = getFileStem(pageUrl);
  const ownScript = pageName && scripts.some((url) => getFileStem(url) === pageName) ? [`page ${pageName}`] : [];
  const codeDigests = [...new Set(code)].map(describeCode).filter(Boolean).map(computeDigest);
  return structuredClone([...new Set([...scriptUrls, ...ownScript, ...codeDigests, ...scriptHooks])]);
}
