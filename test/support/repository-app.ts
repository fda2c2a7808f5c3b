import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { getPackageRoot } from '../../lib/paths.ts';

/**
 * Returns the source of a route that looks a row up by name, with a bound parameter or with the input concatenated into
 * its SQL.
 */
export const buildLookupRoute = (
  name: string,
  { flawed = false, note = '' } = {},
) => `const express = require('express');
const db = require('../lib/db');

const router = express.Router();

router.get('/', (req, res) => {
  const name = String(req.query.name ?? '');
  const rows = ${
    flawed
      ? `db.prepare("select name from items where name = '" + name + "'").all()`
      : `db.prepare('select name from items where name = ?').all(name)`
  };
  res.json({ ${name}: rows });
});
${note && `// ${note}\n`}
module.exports = router;
`;

/** The files of an Express app with one route file for each name. */
export const buildAppFiles = (names: string[]) => ({
  'package.json': '{ "name": "shop", "private": true }\n',
  'server.js': `const express = require('express');
const helmet = require('helmet');

const app = express();
app.use(helmet());
${names.map((name) => `app.use('/${name}', require('./routes/${name}'));`).join('\n')}
app.use((req, res) => res.status(404).json({ error: 'Not found' }));
app.use((error, req, res, next) => res.status(500).json({ error: 'Something went wrong' }));

const server = app.listen(Number(process.env.PORT), '127.0.0.1', () => process.send(server.address().port));
process.on('disconnect', () => process.exit());
`,
  'lib/db.js': `const { DatabaseSync } = require('node:sqlite');

const db = new DatabaseSync(':memory:');
db.exec("create table items (name text); insert into items values ('tea'), ('cup')");

module.exports = db;
`,
  ...Object.fromEntries(names.map((name) => [`routes/${name}.js`, buildLookupRoute(name)])),
});

/**
 * Runs the app in `directory` as a child process. `restart` deploys the directory's current content on the same port.
 */
export async function deployApp(directory: string) {
  let child;
  let port = 0;
  async function start() {
    const env = { PORT: String(port), NODE_PATH: join(getPackageRoot(), 'node_modules'), NODE_NO_WARNINGS: '1' };
    child = spawn(process.execPath, ['server.js'], {
      cwd: directory,
      env,
      stdio: ['ignore', 'ignore', 'inherit', 'ipc'],
    });
    [port] = await once(child, 'message');
  }
  const stop = async () => child.kill() && once(child, 'exit');
  await start();
  return { url: `http://127.0.0.1:${port}`, stop, restart: () => stop().then(start) };
}
