import { z } from 'zod';

const HeaderName = z.string().regex(/^[\w!#$%&'*+.^`|~-]{1,100}$/, 'must be an HTTP header name');
const HeaderValue = z.string().regex(/^[\t\x20-\x7e]{1,8192}$/, 'must be 1 to 8192 printable ASCII characters');
export const HeaderMap = z.record(HeaderName, HeaderValue);

const roleFields = {
  role: z.string().trim().min(1).max(60),
  /** A privileged role is authorized to access other users' data and functions. */
  privileged: z.boolean().optional(),
};

const NonEmptyName = z.string().min(1).max(200);

/**
 * Explicit login settings, for when they cannot be inferred from the page or schema. A nested JSON field is a dotted
 * path.
 */
export const Login = z
  .strictObject({
    method: z.enum(['form', 'json', 'browser']),
    usernameField: NonEmptyName,
    passwordField: NonEmptyName,
    totpField: NonEmptyName,
    /** Further fields to send, such as a tenant. */
    fields: z.record(NonEmptyName, z.string().max(2000)),
    /** The JSON route that takes the one-time code, when the sign-in route does not. */
    totpUrl: z.string().min(1).max(2000),
    /** The dotted path of the token in the JSON response. */
    tokenPath: NonEmptyName,
    tokenHeader: HeaderName,
    /** What goes before the token; `Bearer ` in an Authorization header unless it is given. */
    tokenPrefix: z.string().regex(/^[\x20-\x7e]{0,100}$/, 'must be at most 100 printable ASCII characters'),
    /** CSS selectors, for a sign-in in the browser. */
    usernameSelector: NonEmptyName,
    passwordSelector: NonEmptyName,
    totpSelector: NonEmptyName,
    submitSelector: NonEmptyName,
  })
  .partial();

const CookieText = z
  .string()
  .regex(/^[^\p{Cc};]{0,8192}$/u, 'must be at most 8192 characters, with no ; or control character');

/** What Playwright's `storageState()` returns. Its other fields, such as `indexedDB`, are dropped. */
export const StorageState = z
  .object({
    cookies: z
      .array(
        z.object({
          name: CookieText,
          value: CookieText,
          domain: z.string().min(1).max(300),
          path: z.string().max(2000).default('/'),
          expires: z.coerce.number().nullish().describe('Seconds since the epoch; -1 for a session cookie'),
          httpOnly: z.boolean().default(false),
          secure: z.boolean().default(false),
          sameSite: z.string().max(20).optional(),
        }),
      )
      .max(3000)
      .default([]),
    origins: z
      .array(
        z.object({
          origin: z.string().max(300),
          localStorage: z.array(z.object({ name: z.string(), value: z.string() })).default([]),
        }),
      )
      .max(500)
      .default([]),
  })
  .refine(({ cookies, origins }) => cookies.length + origins.length > 0, 'has neither cookies nor origins');
export type StorageState = z.infer<typeof StorageState>;

const TokenUrl = z
  .string()
  .trim()
  .max(2000)
  .refine((text) => {
    const url = /^(https?:\/\/|\/(?![/\\]))\S*$/i.test(text) && URL.parse(text, 'https://domain.invalid');
    return url && !url.username && !url.password;
  }, 'must be an http or https URL without a user name, or a path on the domain');

const PemText = z.string().trim().min(1).max(100_000);
export const ClientCertificate = z.strictObject({
  certificate: PemText.describe('PEM, followed by its intermediate certificates'),
  key: PemText.describe('PEM, without a passphrase'),
});
export type ClientCertificate = z.infer<typeof ClientCertificate>;

export const Credential = z.discriminatedUnion('type', [
  z.strictObject({
    ...roleFields,
    type: z.literal('password'),
    username: z.string().min(1).max(500),
    password: z.string().min(1).max(1000),
    /** The sign-in page or route: a URL, or a path on the domain. */
    loginUrl: z.string().min(1).max(2000).optional(),
    totpSecret: z.string().min(1).max(200).optional(),
    login: Login.optional(),
  }),
  z.strictObject({ ...roleFields, type: z.literal('bearer'), token: HeaderValue }),
  z.strictObject({ ...roleFields, type: z.literal('headers'), headers: HeaderMap }),
  z.strictObject({
    ...roleFields,
    type: z.literal('oauth2'),
    tokenUrl: TokenUrl,
    clientId: z.string().min(1).max(2000),
    clientSecret: z.string().min(1).max(8192).optional(),
    scope: z.string().min(1).max(4000).optional(),
    audience: z.string().min(1).max(2000).optional(),
    /** Selects the refresh token grant instead of the client credentials grant. */
    refreshToken: z.string().trim().min(1).max(16_384).optional(),
  }),
  z.strictObject({ ...roleFields, type: z.literal('session'), storageState: StorageState }),
]);
export type Credential = z.infer<typeof Credential>;

const patchFields = Object.fromEntries(
  Credential.options.flatMap(({ shape }) =>
    Object.entries<z.ZodType>(shape).map(([field, schema]) => [field, schema.nullish()]),
  ),
);

/** The fields of any credential type. An omitted field is kept, and null removes an optional one. */
export const CredentialPatch = z.strictObject({
  ...patchFields,
  type: z.enum(Credential.options.map(({ shape }) => shape.type.value)).optional(),
});
export type CredentialPatch = z.infer<typeof CredentialPatch>;

export const Credentials = z
  .array(Credential)
  .max(20)
  .refine(
    (credentials) => new Set(credentials.map(({ role }) => role)).size === credentials.length,
    'each role may appear only once',
  );

/** Login settings suggested by the LLM. They can name a path and fields of the application, but no values. */
export const LoginHint = z.object({
  loginUrl: z
    .string()
    .max(2000)
    .regex(/^\/(?![/\\])/, 'must be a path on the application')
    .describe('The sign-in page, or the JSON route that takes the password'),
  login: Login.omit({ fields: true, totpUrl: true }).optional(),
});
export type LoginHint = z.infer<typeof LoginHint>;
