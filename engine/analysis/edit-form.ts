import { parseHtmlPage } from '../../http/html-parser.ts';
import type { HttpResponse } from '../client/client.ts';
import { isHtmlResponse } from './response-diff.ts';

const parsePage = (response: HttpResponse) =>
  isHtmlResponse(response) ? parseHtmlPage(response.text, response.url) : undefined;

/** Returns the text with which the page's forms are prefilled, other than those that submit a query. */
export const listPrefilledValues = (response: HttpResponse): string[] =>
  (parsePage(response)?.forms ?? [])
    .filter(({ method }) => method !== 'GET')
    .flatMap(({ fields }) => fields)
    .filter(({ type, value }) => ['text', 'textarea', 'email', 'tel'].includes(type) && value.trim() !== '')
    .map(({ value }) => value);

/** Whether the page links to the path of `url` with all of its query parameters. */
export function hasLinkTo(response: HttpResponse, url: string): boolean {
  const { pathname, searchParams } = new URL(url);
  return !!parsePage(response)?.links.some((link) => {
    const linkUrl = new URL(link.url);
    return (
      linkUrl.pathname === pathname && [...searchParams].every(([name, value]) => linkUrl.searchParams.has(name, value))
    );
  });
}
