import { buildFinishCall, buildToolCall } from '../support/model.ts';

const createStep = (name, role, line, overrides = {}) => ({
  name,
  role,
  method: line.split(' ')[0],
  url: line.split(' ')[1],
  ...overrides,
});
const createPostStep = (name, path, body, capture?) =>
  createStep(name, 'alice', `POST ${path}`, {
    body: JSON.stringify(body),
    captures: capture && [{ from: 'json', ...capture }],
  });

const openBoxSteps = [
  createPostStep('box', '/api/gift-boxes', {}, { name: 'box', key: 'id' }),
  createPostStep('open', '/api/gift-boxes/__assay_box__/opening', {}, { name: 'shelf', key: 'fillFrom' }),
];
const exportSteps = [
  createPostStep('export', '/api/exports', {}, { name: 'job', key: 'id' }),
  createStep('job', 'alice', 'GET /api/exports/__assay_job__', {
    captures: [{ name: 'file', from: 'json', key: 'savedAs' }],
  }),
];
const returnSteps = [createPostStep('ask', '/api/returns', { order: 1041 }, { name: 'id', key: 'id' })];

/** What a capable model might do about each of the shop's three flows: look first, then propose a proof. */
export const FLOWS = [
  {
    text: "Is an opened box's shelf injectable?",
    endpoint: 'GET /api/shelves/{shelf}',
    explore: openBoxSteps,
    proof: {
      steps: [
        ...openBoxSteps,
        createStep('probe', 'alice', "GET /api/shelves/__assay_shelf__?category=gear'"),
        createStep('control', 'alice', "GET /api/shelves/__assay_shelf__?category=gear''"),
      ],
      assertion: { kind: 'syntax-error', language: 'sql', probe: 'probe', control: 'control' },
      input: { position: 'query', name: 'category' },
    },
  },
  {
    text: "Can one customer download another's export?",
    endpoint: 'GET /api/downloads/{file}',
    explore: exportSteps,
    proof: {
      steps: [
        ...exportSteps,
        createStep('owner', 'alice', 'GET /api/downloads/__assay_file__'),
        createStep('probe', 'bob', 'GET /api/downloads/__assay_file__'),
        createStep('visitor', null, 'GET /api/downloads/__assay_file__'),
        createStep('absent', 'alice', 'GET /api/downloads/999999999'),
      ],
      assertion: { kind: 'cross-role-read', owner: 'owner', probe: 'probe', signedOut: 'visitor', absent: 'absent' },
      input: { position: 'path', name: 'file' },
    },
  },
  {
    text: 'Can a return be completed without approval?',
    explore: returnSteps,
    proof: {
      steps: [
        ...returnSteps,
        createStep('before', 'alice', 'GET /api/returns/__assay_id__'),
        createPostStep('skip', '/api/returns/__assay_id__/completion', {}),
        createStep('after', 'alice', 'GET /api/returns/__assay_id__'),
      ],
      assertion: {
        kind: 'needs-judgement',
        claim: 'A customer gets store credit although staff never approved the return.',
        control: 'before',
        probe: 'after',
        shows: 'store credit given',
      },
    },
  },
];

export function getShopModelResponse({ objective, turn }) {
  if (!objective) return buildFinishCall({ objectives: FLOWS.map(({ text, endpoint }) => ({ text, endpoint })) });
  const flow = FLOWS.find(({ text }) => objective.includes(text));
  return [
    { ...buildToolCall('send_requests', { steps: flow.explore }), text: 'I will follow the flow first.' },
    buildToolCall('propose_proof', flow.proof),
    buildFinishCall({
      summary: 'Proposed a proof',
      learned: flow.endpoint && `${flow.endpoint} needs two earlier requests`,
    }),
  ][turn];
}

export { createStep };
