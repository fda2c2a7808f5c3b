import { randomBytes } from 'node:crypto';
import express from 'express';
import { LOCATIONS, type Location } from './locations.ts';
import { ROBOTS, SINKS, type Sink } from './sinks.ts';
import { readToken, TOKEN_KINDS, type TokenKind } from './tokens.ts';

export interface ReachCase {
  sink: Sink;
  location: Location;
  tokenKind: TokenKind;
}

/** Returns each check at each insertion point: with every kind of token, or else with the kinds in rotation. */
export const listCases = (hasEveryToken: boolean): ReachCase[] =>
  SINKS.flatMap((sink, sinkIndex) =>
    LOCATIONS.flatMap((location, locationIndex) =>
      TOKEN_KINDS.filter(
        (_, index) => hasEveryToken || index === (sinkIndex + locationIndex) % TOKEN_KINDS.length,
      ).flatMap((tokenKind) => (location.excludedChecks?.test(sink.checkId) ? [] : { sink, location, tokenKind })),
    ),
  );

/** Letters, because a crawler takes a number for the identifier of one endpoint's object. */
const formatCaseId = (index: number) => String(index).replace(/\d/g, (digit) => 'bcdfghjklm'.charAt(Number(digit)));
export const getCasePath = (index: number) => `/find/${formatCaseId(index)}.php`;

/** A page for each kind of token, whose script sends one request for each of its cases. Each token is valid once. */
export function createReachApplication(cases: ReachCase[]) {
  const state = { isSafe: false };
  const unusedTokens = new Set<string>();
  const app = express().use(express.text({ type: () => true }));
  const casesById = new Map(cases.map((reachCase, index) => [formatCaseId(index), reachCase]));
  const getPagePath = ({ id }: TokenKind) => `/${id.replace(' ', '-')}.html`;
  const tokenKinds = [...new Set(cases.map(({ tokenKind }) => tokenKind))];

  app.get('/', (_request, response) =>
    response.send(tokenKinds.map((kind) => `<a href="${getPagePath(kind)}">Open</a>`).join('')),
  );
  app.get('/robots.txt', (_request, response) => response.type('text').send(ROBOTS));
  for (const kind of tokenKinds) {
    app.get(getPagePath(kind), (_request, response) => {
      const token = `${randomBytes(20).toString('base64')}`;
      unusedTokens.add(token);
      const requests = [...casesById].flatMap(([id, { sink, location, tokenKind }]) => {
        if (tokenKind !== kind) return [];
        const { path = '', cookie, ...init } = location.build(sink.name, sink.value);
        if (cookie) response.cookie(cookie[0] + id, cookie[1], { path: `/find/${id}.php` });
        return { id, path, ...init };
      });
      const addToken = kind.header
        ? `headers['${kind.header}'] = token`
        : `if (token) url.search += '&csrf_token=' + encodeURIComponent(token)`;
      response.send(`<title>${kind.id}</title>${kind.issue(token, response)}<script type="module">
        const token = ${kind.expression};
        for (const { id, path, headers = {}, body } of JSON.parse(atob('${btoa(JSON.stringify(requests))}'))) {
          const url = new URL(['', 'find', id].join('/') + '.php' + path, location.href);
          ${addToken};
          fetch(url, { method: 'POST', headers, body }).catch(() => {});
        }</script>`);
    });
  }
  app.post('/find/:id.php', (request, response) => {
    const reachCase = casesById.get(request.params.id);
    if (!reachCase) return void response.sendStatus(404);
    const { sink, location, tokenKind } = reachCase;
    if (tokenKind.id !== 'none' && !unusedTokens.delete(readToken(tokenKind, request) ?? ''))
      return void response.sendStatus(403);
    let value: unknown;
    try {
      value = location.read(request, sink.name);
    } catch {
      // A request that cannot be decoded is rejected below.
    }
    if (typeof value !== 'string') return void response.sendStatus(400);
    try {
      sink.handle(value, state.isSafe, response, request);
    } catch (error) {
      response.status(500).json({ error: (error as Error).message });
    }
  });
  return { app, state };
}
