import type { AssistApi, BrowseResult } from '../../contracts/assist.ts';
import { getErrorMessage } from '../../lib/errors.ts';
import type { Browser } from '../client/browser/index.ts';
import { type HttpRequest, type HttpResponse, RequestNotSentError, type TargetClient } from '../client/client.ts';
import { buildGetStep } from '../scanner/origin-context.ts';
import { formatBody } from './exchange.ts';
import { validateModelSteps } from './step-validation.ts';

const ACTION_TIMEOUT_MS = 3000;
const MAX_REQUESTS_SHOWN = 30;

/** Opens a page as a role, performs `actions`, and returns its ARIA snapshot and the requests that it sent. */
export function browsePage(
  { client, browser }: { client: TargetClient; browser: Browser },
  { targetId, role, url, actions }: Parameters<AssistApi['browse']>[0],
): Promise<BrowseResult> {
  // Typed text ends up in a request, so it is validated as a request body.
  const typedText = actions.map(({ value = '' }) => ` ${value}`).join('\n');
  validateModelSteps(
    [buildGetStep('open', role, url), { ...buildGetStep('typing', role, url), method: 'POST', body: typedText }],
    client,
  );

  function interceptRequest(request: HttpRequest, send: (request: HttpRequest) => Promise<HttpResponse>) {
    const isSupportPage =
      client.getScope(request.url) === 'support' && request.headers?.some(([, value]) => value.startsWith('text/html'));
    return isSupportPage
      ? Promise.reject(new RequestNotSentError('scope', 'A support origin is not for testing', false))
      : send(request);
  }

  return browser.withPage({ role, targetId: targetId ?? undefined, intercept: interceptRequest }, async (tab) => {
    await tab.navigate({ method: 'GET', url });
    let problem: string | undefined;
    try {
      for (const { action, selector, value = '' } of actions) {
        const element = tab.page.locator(selector).first();
        const options = { timeout: ACTION_TIMEOUT_MS };
        const isPassword = action === 'fill' && (await element.getAttribute('type', options)) === 'password';
        if (isPassword) throw new Error('Passwords are not typed; open the page as a role instead');
        await (action === 'fill' ? element.fill(value, options) : element.click(options));
        await tab.waitForNetworkIdle();
      }
    } catch (error) {
      problem = getErrorMessage(error).split('\n')[0];
    }
    const requests = tab.exchanges
      .filter(({ type }) => ['Document', 'XHR', 'Fetch'].includes(type))
      .slice(-MAX_REQUESTS_SHOWN)
      .map(({ request: { method, url, body = '' }, type, response }) => ({
        method,
        url,
        body: formatBody(url, body),
        // The snapshot already shows a document.
        responseBody:
          response instanceof RequestNotSentError || type === 'Document' ? '' : formatBody(url, response.text),
        result: response instanceof RequestNotSentError ? response.message : String(response.status),
      }));
    const page = await tab.page.locator(':root').ariaSnapshot({ timeout: ACTION_TIMEOUT_MS }).catch(getErrorMessage);
    return { url: tab.page.url(), page, requests, problem };
  });
}
