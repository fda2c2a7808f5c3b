import { Cookie } from 'tough-cookie';
import type { ExchangeResult, StepResponse } from '../../contracts/assist.ts';
import type { ProofStep } from '../../contracts/proof.ts';
import { MASK } from '../../policy/mask.ts';
import { isPreferenceCookie } from '../../policy/preference-cookie.ts';
import { SECRET_FILE } from '../../policy/redact.ts';
import { type HttpResponse, RequestNotSentError, type TargetClient } from '../client/client.ts';
import { createPlaceholderValues, MissingCaptureError, type Replay, type StepResult } from '../proof/replay.ts';

const MAX_BODY_LENGTH = 100_000;
const MAX_COOKIES = 20;
const REPORTED_HEADERS = /^(content-type|location|allow|www-authenticate|access-control-.*)$/;

export const formatBody = (url: string, text: string) =>
  SECRET_FILE.test(new URL(url).pathname) ? MASK : text.slice(0, MAX_BODY_LENGTH);

export const formatStepResult = ({ step, response }: StepResult): StepResponse => ({
  step: step.name,
  status: response.status,
  headers: Object.fromEntries(response.headers.filter(([name]) => REPORTED_HEADERS.test(name))),
  body: formatBody(step.url, response.text),
});

/** Returns the cookies of the role's session and those that `response` sets. Only readable settings keep their value. */
async function listCookies(client: TargetClient, { role }: ProofStep, response: HttpResponse) {
  const setCookies = response.headers.flatMap(([name, line]) => {
    const cookie = name === 'set-cookie' ? Cookie.parse(line, { loose: true }) : undefined;
    return cookie ? { name: cookie.key, value: cookie.value } : [];
  });
  const cookies = [...(await client.getBrowserState(role)).cookies, ...setCookies].slice(-MAX_COOKIES);
  return Object.fromEntries(cookies.map(({ name, value }) => [name, isPreferenceCookie(name, value) ? value : MASK]));
}

/** Sends `steps` in order. If one cannot be sent, the result has the cause and the responses so far. */
export async function sendModelSteps(
  steps: ProofStep[],
  client: TargetClient,
  replay: Replay,
): Promise<ExchangeResult> {
  const values = createPlaceholderValues();
  const responses: StepResponse[] = [];
  for (const step of steps) {
    try {
      const [result] = (await replay([step], values)) as [StepResult];
      responses.push({
        ...formatStepResult(result),
        cookies: await listCookies(client, step, result.response),
        failedCaptures: step.captures?.flatMap(({ name }) => (values.has(name) ? [] : name)),
      });
    } catch (error) {
      if (error instanceof MissingCaptureError) return { responses, refused: error.message };
      if (error instanceof RequestNotSentError) return { responses, refused: `Step "${step.name}": ${error.message}` };
      throw error;
    }
  }
  return { responses };
}
