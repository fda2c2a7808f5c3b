/** The top-level directories that each one may import. Every directory may also import itself and lib/. */
const ALLOWED_IMPORTS = {
  lib: [],
  receiver: [],
  net: [],
  contracts: ['receiver'],
  http: ['contracts'],
  policy: ['contracts', 'http'],
  importers: ['contracts', 'http', 'policy'],
  engine: ['contracts', 'http', 'policy', 'importers'],
  sandbox: ['contracts', 'http', 'policy', 'net'],
  integrations: ['contracts', 'policy', 'net'],
  core: ['contracts', 'http', 'policy', 'importers', 'net'],
  agent: ['contracts', 'policy', 'core'],
  api: ['contracts', 'core', 'integrations', 'net'],
  activities: ['contracts', 'policy', 'core', 'agent', 'sandbox', 'integrations', 'net'],
  workflows: ['contracts', 'activities'],
  worker: ['contracts', 'activities', 'core', 'agent', 'sandbox', 'integrations', 'net'],
  demo: ['contracts'],
  cli: ['contracts', 'http', 'policy', 'api', 'worker', 'core', 'sandbox', 'demo'],
  console: ['contracts', 'policy'],
};

/**
 * The import order of each directory's subdirectories: one may import only those listed before it.
 * `.` stands for the files directly in the directory.
 */
const LAYERS = {
  core: [
    'platform',
    'identity',
    'inventory',
    'issues',
    'scans',
    'delivery',
    'reports',
    'automation',
    'operations',
    '.',
  ],
  'core/identity': ['workspaces', 'members', 'accounts', 'api-keys', 'credits'],
  'core/inventory': ['domains', 'apps', 'repositories', 'endpoints', '.'],
  'core/issues': ['knowledge', '.', 'fixes', 'source-mapping'],
  'core/scans': ['objectives', 'writes', 'pentests', 'discoveries', 'retests', 'logs', '.'],
  'core/delivery': ['notifications', 'webhooks', 'events', 'channels', 'trackers'],
  'core/automation': ['ci', 'schedules', 'config'],
  engine: [
    'client',
    'analysis',
    'auth',
    'crawler',
    'resources',
    'proof',
    'scanner',
    'checks',
    'llm-tools',
    'source',
    '.',
  ],
  'engine/source': ['syntax', 'program', 'interpreter', 'routes', 'flows', 'configuration', 'fixes', '.'],
};

const topLevelDirectories = Object.keys(ALLOWED_IMPORTS);

function buildLayerPattern(directory, layer) {
  return layer === '.' ? `^${directory}/[^/]+$` : `^${directory}/${layer}/`;
}

function buildLayerRules(directory, layers) {
  const patterns = layers.map((layer) => buildLayerPattern(directory, layer));
  const orderRules = patterns.map((pattern, index) => ({
    name: `${directory}/${layers[index]}-import-order`,
    severity: 'error',
    from: { path: pattern },
    to: { path: `^${directory}/`, pathNot: patterns.slice(0, index + 1) },
  }));
  const unlistedLayerRule = {
    name: `${directory}-unlisted-layer`,
    severity: 'error',
    from: {},
    to: { path: `^${directory}/`, pathNot: patterns },
  };
  return [...orderRules, unlistedLayerRule];
}

module.exports = {
  forbidden: [
    ...topLevelDirectories.map((directory) => ({
      name: `${directory}-imports`,
      severity: 'error',
      from: { path: `^${directory}/` },
      to: {
        path: `^(${[...topLevelDirectories, 'test', 'bench'].join('|')})/`,
        pathNot: `^(${[directory, 'lib', ...ALLOWED_IMPORTS[directory]].join('|')})/`,
      },
    })),
    ...Object.entries(LAYERS).flatMap(([directory, layers]) => buildLayerRules(directory, layers)),
    {
      name: 'pure-modules-do-no-io',
      severity: 'error',
      from: { path: '^(http|policy|importers)/' },
      to: { dependencyTypes: ['core'], path: '^(node:)?(fs|tls|dns|dgram|https|http2|child_process)(/|$)' },
    },
    {
      name: 'workflows-import-activity-types-only',
      severity: 'error',
      from: { path: '^workflows/' },
      to: { path: '^activities/', dependencyTypesNot: ['type-only'] },
    },
    {
      name: 'ci-client-loads-no-server',
      severity: 'error',
      from: { path: '^cli/ci/' },
      to: { path: '^(core|api|worker|sandbox|net)/', reachable: true },
    },
    {
      name: 'no-circular-files',
      severity: 'error',
      from: {},
      to: { circular: true, viaOnly: { dependencyTypesNot: ['type-only'] } },
    },
    {
      name: 'no-circular-directories',
      comment: 'Type-only imports count too.',
      severity: 'error',
      scope: 'folder',
      from: {},
      to: { circular: true },
    },
  ],
  options: {
    // node:http and node:net resolve to bare names, which would be taken for the directories http/ and net/.
    exclude: '^(dist|test)/|(^|/)node_modules/|^(http|net)$',
    tsPreCompilationDeps: true,
  },
};
