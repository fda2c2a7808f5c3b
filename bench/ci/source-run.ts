// One analysis in a process of its own, so that its time and peak memory are its alone. Prints them as JSON.
import { createSourceAnalyser } from '../../engine/source/index.ts';

const VULNERABLE_FEATURE_INTERVAL = 10;

function generateFeature(n: number): [string, string][] {
  const lookups = Array.from({ length: 6 }, (_, k) => k);
  const buildClause = (k: number) => (k === 0 && n % VULNERABLE_FEATURE_INTERVAL === 0 ? `'" + id + "'"` : '$1", [id]');
  const routes = lookups.map(
    (k) => `router.get('/kind${k}/:id', async (req, res) => {
  const page = Number(req.query.page ?? 1);
  if (page < 1) {
    return res.status(400).json({ error: 'The page starts at 1' });
  }
  const rows = await store.find${k}(req.params.id);
  res.json({ page, rows: rows.map((row) => present(row, req.query.fields)) });
});
`,
  );
  const queries = lookups.map(
    (k) => `export async function find${k}(id: string) {
  const result = await pool.query("SELECT * FROM things${n} WHERE kind = ${k} AND id = ${buildClause(k)});
  for (const row of result.rows) {
    row.label = \`\${row.name} (\${row.kind})\`;
  }
  return result.rows;
}
`,
  );
  const views = lookups.map(
    (k) => `@bp.route("/kind${k}/<name>")
def view${k}(name):
    limit = request.args.get("limit", type=int)
    if not limit:
        limit = 20
    rows = db.execute("SELECT * FROM things WHERE name = ? LIMIT ?", (name, limit))
    return {"rows": [dict(row) for row in rows]}
`,
  );
  return [
    [
      `web/f${n}/routes.ts`,
      `import { Router } from 'express';\nimport { present } from '../shared';\nimport * as store from './store';\nexport const router = Router();\n${routes.join('\n')}`,
    ],
    [`web/f${n}/store.ts`, `import { pool } from '../shared';\n${queries.join('\n')}`],
    [
      `api/f${n}.py`,
      `from flask import Blueprint, request\nfrom shared import db\nbp = Blueprint("f${n}", __name__)\n${views.join('\n')}`,
    ],
  ];
}

/** An Express and a Flask application of about this many lines. One feature in ten has an injectable query. */
function generateApplication(lines: number): [string, string][] {
  const linesPerFeature = generateFeature(0).reduce((sum, [, text]) => sum + text.split('\n').length, 4);
  const features = Array.from({ length: Math.ceil(lines / linesPerFeature) }, (_, n) => n);
  const mounts = features.map((n) => `import { router as r${n} } from './f${n}/routes';\napp.use('/f${n}', r${n});`);
  const blueprints = features.map((n) => `import f${n}\napp.register_blueprint(f${n}.bp, url_prefix="/p${n}")`);
  return [
    [
      'web/shared.ts',
      `import { Pool } from 'pg';\nexport const pool = new Pool();\nexport const present = (row, fields) => (fields ? { id: row.id } : row);`,
    ],
    ['web/app.ts', `import express from 'express';\nconst app = express();\n${mounts.join('\n')}`],
    ['api/shared.py', 'import sqlite3\ndb = sqlite3.connect("things")'],
    ['api/app.py', `from flask import Flask\napp = Flask(__name__)\n${blueprints.join('\n')}`],
    ...features.flatMap(generateFeature),
  ];
}

const files = generateApplication(Number(process.argv[2])).map(([path, text]) => ({ path, text }));
const [startedAt, initialCpuUsage] = [performance.now(), process.cpuUsage()];
const source = createSourceAnalyser();
await source.addSource({ files });
const { routes, findings, notTested } = await source.analyseSource({ fixes: true });
const { user, system } = process.cpuUsage(initialCpuUsage);
console.log(
  JSON.stringify({
    lines: files.reduce((sum, { text }) => sum + text.split('\n').length, 0),
    seconds: (performance.now() - startedAt) / 1000,
    cpuSeconds: (user + system) / 1e6,
    peakMegabytes: process.resourceUsage().maxRSS / 1024,
    routes: routes.length,
    flows: findings.length,
    fixes: findings.filter(({ fix }) => fix).length,
    notAnalysed: notTested.length,
  }),
);
