import { createSourceAnalyser } from '../../../engine/source/index.ts';

export async function loadSourceFiles(files) {
  const source = createSourceAnalyser();
  await source.addSource({ files: Object.entries(files).map(([path, text]) => ({ path, text: String(text) })) });
  return source;
}

export const analyseFiles = async (files) => (await loadSourceFiles(files)).analyseSource({ fixes: true });

/** Each route as `METHOD /path position:name …`. */
export const listRoutes = async (files) =>
  (await analyseFiles(files)).routes
    .map(({ method, path, inputs }) =>
      [method, path, ...new Set(inputs.map(({ position, name }) => `${position}:${name}`))].join(' '),
    )
    .sort();

export const listUnmitigatedFlows = async (files) =>
  (await analyseFiles(files)).findings.filter(({ kind, mitigated }) => kind === 'flow' && !mitigated);

export const createExpressFiles = (body, preamble = '') => ({
  'app.js': `const app = require('express')();\nconst db = new (require('pg').Pool)();\n${preamble}\napp.get('/x', async (req, res) => {\n  ${body}\n});\n`,
});

export const createFlaskFiles = (body, preamble = '') => ({
  'app.py': `import os, sqlite3\nfrom flask import Flask, request, redirect\n${preamble}\napp = Flask(__name__)\ndb = sqlite3.connect("x")\n\n\n@app.route("/x")\ndef view():\n    ${body.replaceAll('\n', '\n    ')}\n`,
});
