import { z } from 'zod';
import { HttpMethod } from '../contracts/common.ts';
import { Capture, EncodedValue, type ProofStep } from '../contracts/proof.ts';

export const Role = z.string().max(60).nullish().describe('A role by name; leave out for an anonymous request');
export const UrlOrPath = z
  .string()
  .max(4000)
  .describe('A path with its query, or a URL on one of the verified origins');

const ModelCapture = Capture.extend({
  from: Capture.shape.from.describe(
    "field: the input, meta tag or link parameter `key`. json: the dotted path `key`. header: the header `key`. location: the id that ends a redirect. cookie: the cookie `key`, for a double-submit token. link: the first id with a digit after the text `key`, such as /orders/. script: the token after the text `key`. created: on staging, the new record's id (`key` 0)",
  ),
});

/** A request as the model writes it. */
export const RequestStep = z.object({
  name: z.string().min(1).max(60),
  role: Role,
  method: HttpMethod,
  url: UrlOrPath,
  headers: z
    .array(z.object({ name: z.string().regex(/^[\w-]+$/), value: z.string().max(4000) }))
    .max(20)
    .optional()
    .describe("A cookie header is merged over the role's cookies"),
  body: z
    .string()
    .max(20_000)
    .optional()
    .describe(
      'Sent as JSON if it starts with { or [, as XML if with <, else as a form, unless a header says otherwise',
    ),
  captures: z
    .array(ModelCapture)
    .max(10)
    .optional()
    .describe('Values from this response; later steps write them as __assay_NAME__'),
  encodedValues: z
    .array(
      EncodedValue.extend({ codec: z.enum(['base64', 'base64url', 'url', 'json', 'xml']), text: z.string().max(4000) }),
    )
    .max(6)
    .optional()
    .describe(
      'Write __assay_NAME__ in this step for `text` in the encoding `codec`; json and xml escape a string. Innermost first. Never encode a payload yourself: the verifier compares the decoded texts',
    ),
});

export const ModelProofStep = RequestStep.extend({
  browser: z.boolean().optional().describe('Open the response in the browser'),
  observesPrevious: z
    .boolean()
    .optional()
    .describe(
      'For a second-order flaw: the assertion names the writes, each is directly followed by the same read with this set, and the verifier judges the responses to those reads',
    ),
});

export const toAbsoluteUrl = (url: string, origin: string) =>
  /^\w+:/.test(url) ? url : `${origin}/${url.replace(/^\//, '')}`;

function inferMediaType(body: string): string {
  if (/^\s*[{[]/.test(body)) return 'application/json';
  return /^\s*</.test(body) ? 'application/xml' : 'application/x-www-form-urlencoded';
}

export const toProofSteps = (steps: z.infer<typeof ModelProofStep>[], origin: string): ProofStep[] =>
  steps.map(({ role = null, url, headers = [], ...step }) => {
    const headerList: ProofStep['headers'] = headers.map(({ name, value }) => [name.toLowerCase(), value]);
    if (step.body && !headerList.some(([name]) => name === 'content-type'))
      headerList.push(['content-type', inferMediaType(step.body)]);
    return { ...step, role, url: toAbsoluteUrl(url, origin), headers: headerList };
  });
