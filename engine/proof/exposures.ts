import { isSuccessResponse } from '../analysis/response-diff.ts';
import type { HttpResponse } from '../client/client.ts';

/** A file or page that must never be served: its well-known `paths`, and a pattern that identifies its `content`. */
interface Exposure {
  flawClass: 'exposed-file' | 'debug-page' | 'api-console';
  description: string;
  paths: string[];
  content: RegExp;
}

const defineExposedFile = (description: string, paths: string[], content: RegExp): Exposure => ({
  flawClass: 'exposed-file',
  description,
  paths,
  content,
});
const defineDebugPage = (description: string, paths: string[], content: RegExp): Exposure => ({
  flawClass: 'debug-page',
  description,
  paths,
  content,
});

const defineApiConsole = (description: string, paths: string[], content: RegExp): Exposure => ({
  flawClass: 'api-console',
  description,
  paths,
  content,
});

export const EXPOSURES = {
  git: defineExposedFile(
    'a Git repository',
    ['/.git/HEAD', '/.git/config'],
    /^(?:ref: refs\/|[\da-f]{40}\s*$|\[core\]\s+repositoryformatversion)/,
  ),
  env: defineExposedFile(
    'a file of environment variables',
    ['/.env', '/.env.production'],
    /^(?:export )?[A-Z][A-Z\d_]{1,60} ?= ?\S/m,
  ),
  database: defineExposedFile('a database file', ['/.svn/wc.db', '/db.sqlite3'], /^SQLite format 3\0/),
  dump: defineExposedFile(
    'a database dump',
    ['/backup.sql', '/dump.sql'],
    /^(?:CREATE TABLE|INSERT INTO|-- (?:MySQL|MariaDB|PostgreSQL database) dump)/m,
  ),
  passwords: defineExposedFile(
    'a password file',
    ['/.htpasswd'],
    /^[\w.@-]{1,60}:(?:\$(?:apr1|2[aby]|[156])\$|\{SHA\})/m,
  ),
  key: defineExposedFile('a private key', ['/.ssh/id_rsa'], /^-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----/),
  cloud: defineExposedFile(
    'a file of access tokens',
    ['/.aws/credentials', '/.npmrc'],
    /^aws_secret_access_key ?=|:_authToken=[^$\s]/m,
  ),
  source: defineExposedFile(
    'a copy of the server’s source code',
    ['/config.php.bak', '/wp-config.php.bak'],
    /^<\?php\s/,
  ),
  phpinfo: defineDebugPage(
    'PHP’s configuration page',
    ['/phpinfo.php', '/info.php'],
    /<title>(?:PHP [\d.]{1,12}\S{0,40} - )?phpinfo\(\)<\/title>/,
  ),
  actuator: defineDebugPage(
    'Spring’s list of settings',
    ['/actuator/env'],
    /^\{\s*"activeProfiles"[\s\S]{0,400}"propertySources"/,
  ),
  status: defineDebugPage('Apache’s list of current requests', ['/server-status'], /<h1>Apache Server Status for /),
  pprof: defineDebugPage('Go’s profiler', ['/debug/pprof/'], /<title>\/debug\/pprof\/<\/title>/),
  expvar: defineDebugPage('Go’s process variables', ['/debug/vars'], /^\{\s*"cmdline": ?\[/),
  symfony: defineDebugPage('Symfony’s profiler', ['/_profiler/latest'], /<title>[^<]{0,80}Symfony Profiler<\/title>/),
  werkzeug: defineDebugPage('Werkzeug’s debug console', ['/console'], /<title>Console \/\/ Werkzeug Debugger<\/title>/),
  elmah: defineDebugPage('ELMAH’s error log', ['/elmah.axd'], /<h1 id="PageTitle">Error Log for /),
  openapiConsole: defineApiConsole(
    'an interactive OpenAPI console',
    ['/docs', '/api-docs', '/api/docs', '/swagger', '/swagger-ui', '/swagger-ui/index.html', '/swagger/index.html'],
    /<(?:script|link)\b[^<>]{0,300}(?:swagger-ui|@scalar\/api-reference)|<div\b[^<>]{0,100}\bid=["']?swagger-ui\b|<rapi-doc\b|\bSwaggerUIBundle\(\{/,
  ),
  graphqlConsole: defineApiConsole(
    'an interactive GraphQL console',
    ['/graphql', '/graphiql', '/playground', '/api/graphql'],
    /<(?:script|link)\b[^<>]{0,300}(?:graphiql|graphql-playground|embeddable-sandbox)|<div\b[^<>]{0,100}\bid=["']?graphiql\b|<altair-root\b|<title>(?:GraphiQL|GraphQL Playground)<\/title>/,
  ),
} satisfies Record<string, Exposure>;
export type ExposureId = keyof typeof EXPOSURES;

/** Only this many bytes of a file are requested and inspected. */
export const INSPECTED_BYTES = 4096;

export function matchesExposure(response: HttpResponse, id: ExposureId): boolean {
  const { flawClass, content } = EXPOSURES[id];
  const bodyPrefix = response.text.slice(0, INSPECTED_BYTES).replace(/^\uFEFF/, '');
  // A page that quotes such a file, or a catch-all page, is not the file.
  const isDocument = /<(?:!doctype|html|body|script|p|div|pre)\b|^\s*[{[]\s*"/i.test(bodyPrefix);
  return isSuccessResponse(response) && content.test(bodyPrefix) && (flawClass !== 'exposed-file' || !isDocument);
}
