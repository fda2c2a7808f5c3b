import { runObjective } from '../../agent/objectives.ts';
import { createTargetTools } from '../../agent/target-tools.ts';
import { mergeRequestTemplates } from '../../core/inventory/endpoints/merge-templates.ts';
import { redactLikelySecrets } from '../../policy/redact.ts';
import { buildEndpoint, formatFindingLocation, withTester } from '../support/checks.ts';
import {
  buildFinishCall,
  buildToolCall,
  createTestLlmContext,
  EMPTY_PROMPT_CONTEXT,
  startFakeModel,
} from '../support/model.ts';
import { createDepotApp, DEPOT_FLAWS, DEPOT_REQUESTS } from './depot-app.ts';

const PROVIDERS = ['anthropic', 'openai', 'openai-compatible'];

const listFlaws = (findings) =>
  findings.map((finding) => `${finding.flawClass} ${formatFindingLocation(finding)}`).sort();

/** Has the model register each of `DEPOT_REQUESTS`, through the providers in turn. */
async function registerRequests({ engine, origin, masker }) {
  // A crawl found these two, with values that the application rejects.
  const surface = [
    buildEndpoint('GET /search', { query: { filter: 'test' } }),
    buildEndpoint('POST /quotes', { json: { lane: 'test' } }),
  ].map((endpoint) => ({ ...endpoint, origin }));
  await engine.plan({ surface });

  async function testTemplate(spec) {
    const known = surface.find(({ method, path }) => method === spec.method && path === spec.path);
    if (known) known.recipe = mergeRequestTemplates(known.recipe, spec.recipe, spec.path);
    else surface.push(spec);
    const endpoint = known ?? spec;
    const { objectives } = (await engine.plan({ surface }))[surface.indexOf(endpoint)];
    return engine.runChecks({ targetId: spec.path, endpoint, objectives });
  }
  const redact = (text) => redactLikelySecrets(masker.mask(text));
  const tools = createTargetTools({ engine, origin, targetId: null, redact, testTemplate });
  const guide = await engine.getProofGuide({});
  const model = await startFakeModel();
  const toolResults = [];
  try {
    for (const [index, request] of DEPOT_REQUESTS.entries()) {
      model.script = ({ turn }) => (turn ? buildFinishCall() : buildToolCall('register_request', request));
      const llmContext = await createTestLlmContext(model, PROVIDERS[index % PROVIDERS.length], { redact });
      await runObjective(llmContext, EMPTY_PROMPT_CONTEXT, guide, 'Reach it', tools);
      toolResults.push(model.requests.at(-1).results[0]);
    }
  } finally {
    await model.close();
  }
  return { toolResults, storedSurface: JSON.parse(JSON.stringify(surface)) };
}

test('registered requests file five flaws, which a run without a model finds again, and none on the safe twin', async () => {
  await withTester(createDepotApp(false), {}, async (run) => {
    const { toolResults, storedSurface } = await registerRequests(run);
    expect(toolResults).toEqual(DEPOT_REQUESTS.map(() => expect.stringMatching(/^Registered /)));
    expect(listFlaws(run.findings)).toEqual(DEPOT_FLAWS);

    run.serve(createDepotApp(false));
    const secondRun = await run.scan(storedSurface);
    expect(listFlaws(secondRun.findings)).toEqual(DEPOT_FLAWS);
    expect(secondRun.results.map(({ tested }) => tested)).toEqual(storedSurface.map(() => true));
    expect(secondRun.gaps).toEqual([]);

    run.serve(createDepotApp(true));
    run.findings.length = 0;
    const safeRun = await registerRequests(run);
    expect(run.findings).toEqual([]);
    expect(safeRun.toolResults).toEqual(DEPOT_REQUESTS.map(() => expect.stringContaining('No finding.')));
    expect(safeRun.toolResults.at(-1)).toContain('path name: it changes the response, and quotes and brackets act as');
    expect(run.logs.filter(({ level }) => level === 'error')).toEqual([]);
  });
}, 300_000);
