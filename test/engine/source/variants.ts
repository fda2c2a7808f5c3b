import express from 'express';
import { addSourceInputs } from '../../../core/issues/source-mapping/endpoints.ts';
import { createFlowIndex } from '../../../core/issues/source-mapping/locate.ts';
import { formatFindingLocation, withTester } from '../../support/checks.ts';
import { analyseFiles, createExpressFiles } from './analyse.ts';

/** Returns `GET /x`, observed with the `query` parameters, after it was mapped to a handler with `body`. */
async function mapEndpoint(body: string, query = {}) {
  const { routes, findings } = await analyseFiles(createExpressFiles(body));
  const flows = createFlowIndex(findings)(routes).map(({ finding, taintPath }) => ({ rule: finding.rule, taintPath }));
  const inputs = Object.entries(query).map(([name, value]) => ({ position: 'query', name, value }));
  const endpoint = {
    origin: '',
    method: 'GET',
    path: '/x',
    type: 'api-endpoint',
    description: '',
    authRequired: false,
    recipe: { inputs },
  };
  return { ...endpoint, recipe: addSourceInputs(endpoint, routes[0].inputs, flows) };
}

const formatInputs = (inputs) => inputs.map(({ position, name, value }) => `${position}:${name}=${value}`).join(' ');

test('each input and compared constant gets a variant, and the observed request is unchanged', async () => {
  const { recipe } = await mapEndpoint(
    `log(req.get('x-tenant'), req.cookies.theme);
     if (req.query.view === 'table') log(req.query.columns);
     if (['list', 'cards'].includes(req.query.view)) log();`,
    { view: 'list' },
  );
  expect(formatInputs(recipe.inputs)).toBe('query:view=list');
  expect(recipe.sourceVariants.map(formatInputs)).toEqual([
    'header:x-tenant=assay cookie:theme=assay',
    'query:view=table query:columns=assay header:x-tenant=assay cookie:theme=assay',
    'query:view=cards header:x-tenant=assay cookie:theme=assay',
  ]);
});

test('no variant sends a command, a transport header, or a credential that reaches no sink', async () => {
  const { recipe } = await mapEndpoint(
    `log(req.cookies.session, req.get('authorization'), req.get('content-length'), req.get('x-http-method-override'));
     if (req.query.action === 'approve' || req.query.action === 'delete') log();
     if (req.cookies.step === 'revoke') log(req.query.id);
     if (req.get('x-step') === 'publish') log(req.query.id);
     db.query('SELECT a FROM t WHERE b = ' + req.get('x-api-key'));`,
    { action: 'view' },
  );
  expect(formatInputs(recipe.inputs)).toBe('query:action=view');
  expect(recipe.sourceVariants.map(formatInputs)).toEqual([
    'header:x-api-key=assay',
    'cookie:step=assay header:x-step=assay',
  ]);
});

test('a flow behind a cookie and a second value of a parameter is proven live, and retested in its branch', async () => {
  const endpoint = await mapEndpoint(
    `if (req.cookies.layout === 'classic' && req.query.view === 'link') res.redirect(req.query.zz);
     if (req.query.view === 'chart') res.sendStatus(500);`,
    { view: 'list' },
  );
  const createApp = (isFixed: boolean) =>
    express()
      .get('/', (_, response) => void response.send('<h1>Home</h1>'))
      .get('/x', ({ headers, query }, response) => {
        if (query.view === 'chart') response.sendStatus(500);
        else if (headers.cookie?.includes('layout=classic') && query.view === 'link')
          response.redirect(isFixed ? '/x' : String(query.zz));
        else response.json({ rows: ['first', 'second'] });
      });
  await withTester(createApp(false), {}, async ({ engine, scan, serve, origin }) => {
    const { findings, gaps, surface } = await scan([{ ...endpoint, origin }], ['open-redirect']);
    expect(findings.map(formatFindingLocation)).toEqual(['GET /x zz']);
    expect(gaps).toMatchObject([{ code: 'partly-tested', incomplete: false }]);
    const retest = async () => (await engine.retest({ finding: findings[0], endpoint: surface[0] })).stillExists;
    expect(await retest()).toBe(true);
    serve(createApp(true));
    expect(await retest()).toBe(false);
  });
});
