import { z } from 'zod';
import { tryParseJson } from '../../../lib/json.ts';
import { assertProof, assertSameEndpoint, defineAssertion } from '../assertion.ts';

const IntrospectionResponse = z.object({
  data: z.object({ __schema: z.object({ types: z.array(z.object({ name: z.string() })) }) }),
});
const parseTypeNames = (text: string) =>
  IntrospectionResponse.safeParse(tryParseJson(text)).data?.data.__schema.types.map(({ name }) => name);

/** A GraphQL server answers an anonymous introspection query. */
export const schemaServedAssertion = defineAssertion({
  schema: z.object({
    kind: z.literal('schema-served'),
    probe: z.string().describe('The query { __schema { types { name } } }, with no role'),
    control: z.string().describe('The query { __typename }'),
  }),
  getFlawClass: () => 'graphql-introspection',
  getControlStepNames: ({ control }) => [control],
  describeExpectedResult: ({ probe }) => `a list of types in the response to "${probe}".`,

  validateProof({ probe, control }, plan) {
    assertSameEndpoint(plan, probe, control);
    assertProof(
      plan.steps.every(({ role }) => role === null),
      `Step "${plan.steps.find(({ role }) => role !== null)?.name}" has a role, but every step must be anonymous`,
    );
    assertProof(
      /__schema\s*\{/.test(plan.getRequestText(probe)) && !plan.getRequestText(probe).includes('__Type'),
      `Step "${probe}" must query __schema and must not contain "__Type" itself`,
    );
  },

  evaluateResponses({ probe, control }, { getResult, surface }) {
    const types = parseTypeNames(getResult(probe).response.text);
    assertProof(
      types?.includes('__Type'),
      `The response to step "${probe}" (status ${getResult(probe).response.status}) does not list the schema’s types`,
    );
    assertProof(
      !parseTypeNames(getResult(control).response.text),
      `The response to control "${control}" also lists the schema’s types`,
    );
    const isPrivate = surface.some(({ recipe, authRequired }) => recipe.graphql && authRequired);
    return {
      evidence: `An anonymous user received the schema, with ${types?.length} types.${isPrivate ? '' : ' Review whether the API is meant to be public.'}`,
      highlights: { [probe]: '__schema', [control]: null },
      needsReview: !isPrivate,
    };
  },
});
