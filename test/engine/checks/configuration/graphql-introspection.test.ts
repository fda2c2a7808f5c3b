import { buildSchema, execute, NoSchemaIntrospectionCustomRule, parse, validate } from 'graphql';
import { buildEndpoint, describeCheck } from '../../../support/checks.ts';

const schema = buildSchema('type Query { orders: [String] }');

describeCheck('graphql-introspection', {
  routes(app, safe) {
    app.post('/graphql', ({ body }, response) => {
      const document = parse(body.query);
      const errors = safe ? validate(schema, document, [NoSchemaIntrospectionCustomRule]) : [];
      response.json(errors.length > 0 ? { errors } : execute({ schema, document }));
    });
  },
  setup: { environment: 'production' },
  endpoints: [
    buildEndpoint('POST /graphql#query.orders', {}, { graphql: 'query orders { orders }', authRequired: true }),
  ],
  expectedFindings: ['POST /graphql'],
});
