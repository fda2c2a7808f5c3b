import { z } from 'zod';
import { LEGACY_CHARSETS } from './charsets.ts';
import { HttpMethod } from './common.ts';

/** Returns the placeholder that a later step uses for the captured value `name`. No encoding changes its characters. */
export const formatPlaceholder = (name: string) => `__assay_${name}__`;
/** Matches a placeholder and captures its name, so that `split` returns the names at the odd indexes. */
export const PLACEHOLDER_PATTERN = /__assay_([a-z][a-z0-9]*)__/;
/** A placeholder that needs no capture: a number that is new in every replay. */
export const NONCE = 'nonce';
/** Another such number, for names that must be new. No assertion looks for it. */
export const UNIQUE = 'unique';
/** A strong password that is new in every replay, and is never stored. */
export const PASSWORD = 'password';
/** The marker of a record that a step creates. It is new in every step. */
export const RECORD_MARKER = 'marker';
/** A URL on the operator's callback listener, which is new in every step. */
export const CALLBACK = 'callback';

/**
 * `[pattern, replacement]` pairs for each JWT in a role's session. The patterns are valid in JavaScript and in `sed
 * -E`.
 */
export const JWT_MUTATIONS = {
  /** The header becomes `{"alg":"none","typ":"JWT"}`. */
  unsigned: ['eyJ[A-Za-z0-9_-]+([.]eyJ[A-Za-z0-9_-]+[.])[A-Za-z0-9_-]+', 'eyJhbGciOiJub25lIiwidHlwIjoiSldUIn0$1'],
  'wrong-signature': ['(eyJ[A-Za-z0-9_-]+[.]eyJ[A-Za-z0-9_-]+[.])[A-Za-z0-9_-]{8}', '$1AssayAAA'],
  removed: ['eyJ[A-Za-z0-9_-]+([.])eyJ[A-Za-z0-9_-]+[.][A-Za-z0-9_-]+', 'no$1token'],
} as const;
export type JwtMutation = keyof typeof JWT_MUTATIONS;

/** A value that one step takes from its response for later steps. */
export const Capture = z.object({
  name: z.string().regex(/^[a-z][a-z0-9]{0,29}$/, 'must be lower-case letters and digits'),
  /**
   * `field` is an input, meta tag or link parameter; `json` a dotted path; `location` the id that ends a redirect;
   * `created` the `marker` of the record that the step created, or its identifier at this index; `cookie` the
   * URL-decoded value of a cookie in the session; `script` the token that follows the text `key` in the body; `link` the
   * first id with a digit that follows `key`, such as `/orders/`.
   */
  from: z.enum(['field', 'json', 'header', 'location', 'created', 'cookie', 'script', 'link']),
  key: z.string().max(200),
});
export type Capture = z.infer<typeof Capture>;

/** The placeholder `name` stands for `text` in the encoding `codec`. `text` may hold placeholders, earlier ones too. */
export const EncodedValue = z.object({ name: Capture.shape.name, codec: z.string(), text: z.string() });
export type EncodedValue = z.infer<typeof EncodedValue>;

/** One request of a proof. It names a role and never holds that role's credentials or cookies. */
export const ProofStep = z.object({
  name: z.string().min(1).max(60),
  role: z.string().nullable(),
  method: HttpMethod,
  url: z.string().regex(/^https?:\/\//, 'must be an absolute http or https URL'),
  headers: z.array(z.tuple([z.string().regex(/^[\w!#$%&'*+.^`|~-]+$/, 'must be an HTTP header name'), z.string()])),
  body: z.string().optional(),
  /** The text of the link or button that leads here, which the gateway uses to classify unsafe actions. */
  label: z.string().optional(),
  captures: z.array(Capture).optional(),
  /** The query and the form's body are written in UTF-8 here, and sent in this legacy charset. */
  charset: z.enum(LEGACY_CHARSETS).optional(),
  /** The nested values of this request, innermost first, which are encoded when it is sent. */
  encodedValues: z.array(EncodedValue).optional(),
  /** The step only prepares the next one that is not a prerequisite, for example by fetching its CSRF token. */
  prerequisite: z.literal(true).optional(),
  /** The role's session is sent with its JWT rewritten in this way. */
  token: z.enum(Object.keys(JWT_MUTATIONS) as [JwtMutation]).optional(),
  /** The response is opened in the browser. */
  browser: z.boolean().optional(),
  /** The assertion takes this step's response for the preceding step's, which stored the payload. */
  observesPrevious: z.boolean().optional(),
});
export type ProofStep = z.infer<typeof ProofStep>;

/** A step that captures a field fetches a CSRF token, whether or not its author marked it. */
export const isPrerequisiteStep = ({ prerequisite, captures = [] }: ProofStep): boolean =>
  prerequisite ?? captures.some(({ from }) => from === 'field');

/** A summary of a response that holds none of its content. */
export const ResponseSignature = z.object({
  status: z.int(),
  mediaType: z.string(),
  /** The path template of the `Location` header. */
  redirectPath: z.string().optional(),
  isEmpty: z.boolean(),
  wordCount: z.int(),
  /** The smallest 16-bit hashes of the body's words. */
  wordHashes: z.array(z.int()),
});
export type ResponseSignature = z.infer<typeof ResponseSignature>;

/** A recorded experiment: requests, and one assertion with a control that must not trigger. */
export const Proof = z.object({
  steps: z.array(ProofStep).min(1).max(60),
  /** Each kind's own fields are defined beside its logic, in engine/proof/assertions/. */
  assertion: z.looseObject({ kind: z.string() }),
  /** Written by the verifier: what the responses show while the vulnerability exists. */
  lookFor: z.string().optional(),
  /** Written by the verifier: the nonce of the replay that the observations come from. */
  sentNonce: z.string().optional(),
  /** Written by the verifier: the names of the headers that carried each role's session. */
  sessions: z.array(z.object({ role: z.string(), headers: z.array(z.string()) })).optional(),
  /** Written by the verifier: the responses to the controls and the displayed steps by step name, for retests. */
  signatures: z.record(z.string(), ResponseSignature).optional(),
});
export type Proof = z.infer<typeof Proof>;

/** Returns the encoding in which a captured value must be inserted into `step.body`. */
export function getBodyEncoding(step: ProofStep): 'url' | 'json' | 'none' {
  const contentType = step.headers.find(([name]) => name.toLowerCase() === 'content-type')?.[1] ?? '';
  // Scripts also send JSON with the media type of a form or of plain text.
  if (/json/i.test(contentType) || /^\s*[[{]\s*["{]/.test(step.body ?? '')) return 'json';
  return /urlencoded/i.test(contentType) ? 'url' : 'none';
}
