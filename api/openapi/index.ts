import { createRequire } from 'node:module';
import { Router } from 'express';
import { buildConfigJsonSchema } from '../../contracts/config-file.ts';
import type { ImplementedRoute } from '../implement-routes.ts';

const SWAGGER_UI_HTML = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Assay API</title>
<link rel="icon" href="data:,">
<link rel="stylesheet" href="/api/v1/docs/swagger-ui.css">
<main id="reference"></main>
<script src="/api/v1/docs/swagger-ui-bundle.js"></script>
<script src="/api/v1/docs/start.js"></script>
</html>`;

const SWAGGER_UI_INIT_SCRIPT = `SwaggerUIBundle({ url: '/api/v1/openapi.json', dom_id: '#reference', deepLinking: true, validatorUrl: null });`;

const CONTENT_SECURITY_POLICY = `default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; frame-ancestors 'none'`;

/** Serves the OpenAPI document, the config file's JSON Schema and a self-hosted Swagger UI. None requires authentication. */
export function createOpenApiRouter(routes: ImplementedRoute[]): Router {
  const router = Router();
  let document: Promise<string> | undefined;
  router.get('/openapi.json', async (_request, response) => {
    document ??= import('./document.ts').then(({ buildOpenApiDocument }) =>
      JSON.stringify(buildOpenApiDocument(routes, '/api/v1')),
    );
    response.type('json').send(await document);
  });
  let configSchema: object | undefined;
  router.get('/config.schema.json', (_request, response) => {
    configSchema ??= buildConfigJsonSchema();
    response.json(configSchema);
  });
  router.get(
    '/docs',
    (_request, response) => void response.set('content-security-policy', CONTENT_SECURITY_POLICY).send(SWAGGER_UI_HTML),
  );
  router.get('/docs/start.js', (_request, response) => void response.type('js').send(SWAGGER_UI_INIT_SCRIPT));
  for (const file of ['swagger-ui.css', 'swagger-ui-bundle.js']) {
    router.get(`/docs/${file}`, (_request, response) => {
      response.sendFile(createRequire(import.meta.url).resolve(`swagger-ui-dist/${file}`), { dotfiles: 'allow' });
    });
  }
  return router;
}
