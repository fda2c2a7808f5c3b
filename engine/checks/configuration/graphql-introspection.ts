import type { ProofStep } from '../../../contracts/proof.ts';
import { stripSelector } from '../../../http/endpoint-key.ts';
import { buildGraphqlRequest } from '../../crawler/graphql-introspection.ts';
import type { SiteCheck } from '../../scanner/check.ts';

export const graphqlIntrospectionCheck: SiteCheck = {
  id: 'graphql-introspection',
  title: 'GraphQL introspection open to anonymous users',
  cwe: 'CWE-497',
  cvss: { score: 3.7, vector: 'CVSS:3.1/AV:N/AC:H/PR:N/UI:N/S:U/C:L/I:N/A:N' },
  description: 'Anyone can list every type and operation, including those that the application’s pages never show.',
  method: 'An anonymous introspection query returns the list of types.',
  remediation: 'Unless the API is public, turn introspection off or keep it for signed-in developers.',
  budget: 6,
  scope: 'site',

  async *run({ surface, origin }) {
    const operations = surface.filter((endpoint) => endpoint.origin === origin && endpoint.recipe.graphql);
    for (const path of [...new Set(operations.map((endpoint) => stripSelector(endpoint.path)))].slice(0, 3)) {
      const buildQueryStep = (name: string, query: string): ProofStep => ({
        name,
        role: null,
        headers: [],
        ...buildGraphqlRequest(origin + path, query),
      });
      const steps = [
        buildQueryStep('introspection', '{ __schema { types { name } } }'),
        buildQueryStep('plain query', '{ __typename }'),
      ];
      const assertion = { kind: 'schema-served', probe: 'introspection', control: 'plain query' };
      yield { endpoint: { method: 'POST', path }, proof: { steps, assertion } };
    }
  },
};
