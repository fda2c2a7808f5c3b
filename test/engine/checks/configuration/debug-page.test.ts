import { describeCheck } from '../../../support/checks.ts';

describeCheck('debug-page', {
  routes(app, safe) {
    if (!safe) app.get('/info.php', (_request, response) => response.send('<title>PHP 8.2.7 - phpinfo()</title>'));
    if (!safe)
      app.get('/actuator/env', (_request, response) => response.json({ activeProfiles: [], propertySources: [] }));
    app.use((_request, response) => response.send('<title>How to call phpinfo()</title>'));
  },
  expectedFindings: ['GET /info.php', 'GET /actuator/env'],
});
