import { execFile } from 'node:child_process';
import { posix } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { runInNewContext } from 'node:vm';
import { DOMParser } from '@xmldom/xmldom';
import type { Request, Response } from 'express';
import { ParseOption, XmlBufferInputProvider, XmlDocument, xmlRegisterInputProvider } from 'libxml2-wasm';
import xpath from 'xpath';

/** Code that passes one input to an interpreter: unsafely, or as its safe twin does. */
export interface Sink {
  checkId: string;
  /** The parameter's name and its valid value. */
  name: string;
  value: string;
  handle(value: string, isSafe: boolean, response: Response, request: Request): unknown;
}

export const ROBOTS = 'User-agent: *\nDisallow: /drafts\nDisallow: /staff';
/** The only files that the sinks can read. */
const FILES: Record<string, string> = { '/srv/docs/tea.txt': 'Tea', '/etc/passwd': 'root:x:0:0:root:/root:/bin/sh' };

const database = new DatabaseSync(':memory:');
database.exec(`create table cities (name text, country text); insert into cities values ('Oslo', 'Norway')`);
const staff = new DOMParser().parseFromString('<staff><person name="ann">Head baker</person></staff>', 'text/xml');
xmlRegisterInputProvider(new XmlBufferInputProvider({ 'file:///etc/passwd': Buffer.from(FILES['/etc/passwd'] ?? '') }));

const sendText = (response: Response, text: unknown) => response.type('text').send(String(text));
const escapeHtml = (text: string) => text.replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
const defineSink = (checkId: string, name: string, value: string, handle: Sink['handle']): Sink => ({
  checkId,
  name,
  value,
  handle,
});

export const SINKS: Sink[] = [
  defineSink('sql-injection', 'city', 'Oslo', (value, isSafe, response) => {
    const statement = database.prepare(`select country from cities where name = ${isSafe ? '?' : `'${value}'`}`);
    response.json(isSafe ? statement.all(value) : statement.all());
  }),
  defineSink('nosql-injection', 'person', 'ann', (value, isSafe, response) => {
    const isMatch = runInNewContext(`name == ${isSafe ? JSON.stringify(value) : `'${value}'`}`, { name: 'ann' });
    response.json(isMatch ? [{ town: 'Leeds' }] : []);
  }),
  defineSink('xpath-injection', 'person', 'ann', (value, isSafe, response) => {
    const literal = isSafe ? `'${value.replaceAll("'", '')}'` : `'${value}'`;
    response.json({ job: xpath.select1(`string(//person[@name=${literal}])`, staff as never) });
  }),
  defineSink('ldap-injection', 'person', 'ann', (value, isSafe, response) => {
    const escaped = isSafe
      ? value.replace(/[()\\*]/g, (character) => `\\${character.charCodeAt(0).toString(16)}`)
      : value;
    if (!/^(?:[^()\\]|\\[\da-f]{2})*$/i.test(escaped)) throw new Error('Bad search filter');
    const uid = escaped.replace(/\\(..)/g, (_, hex) => String.fromCharCode(Number.parseInt(hex, 16)));
    sendText(response, uid === 'ann' ? 'Ann, head baker' : 'Nobody');
  }),
  defineSink('command-injection', 'word', 'tea', (value, isSafe, response) => {
    if (isSafe) sendText(response, posix.basename(value));
    else execFile('sh', ['-c', `basename ${value}`], (_error, output) => sendText(response, output));
  }),
  defineSink('expression-injection', 'greeting', 'Ann', (value, isSafe, response) =>
    response.json(isSafe ? `Hello ${value}` : runInNewContext(`'Hello ${value}'`)),
  ),
  defineSink('template-injection', 'greeting', 'Ann', (value, isSafe, response) =>
    sendText(response, `Hello ${isSafe ? value : value.replace(/\{\{(.*?)\}\}/g, (_, code) => runInNewContext(code))}`),
  ),
  defineSink('path-traversal', 'document', 'tea.txt', (value, isSafe, response) =>
    sendText(response, FILES[posix.join('/srv/docs', isSafe ? posix.basename(value) : value)] ?? 'No such file'),
  ),
  // Simulates the part of PHP's `include` that the probe uses.
  defineSink('file-inclusion', 'include', 'home.php', (value, isSafe, response) => {
    const source = (!isSafe && /^data:\/\/text\/plain,(.*)/.exec(value)?.[1]) || 'Home';
    sendText(
      response,
      source.replace(/<\?=(\d+)\*(\d+)\?>/, (_, a, b) => String(a * b)),
    );
  }),
  // Node rejects a line break in a header, so this writes to the socket.
  defineSink('header-injection', 'lang', 'en', (value, isSafe, _response, { socket }) => {
    const language = isSafe ? encodeURIComponent(value) : value;
    socket.end(`HTTP/1.1 200 OK\r\nContent-Language: ${language}\r\nContent-Length: 0\r\nConnection: close\r\n\r\n`);
  }),
  // Stands in for a fetch of this server's own pages, and makes no request.
  defineSink('server-side-request-forgery', 'url', 'https://assay.invalid/feed', (value, isSafe, response, request) => {
    const url = URL.parse(value);
    if (isSafe) response.json({ error: 'Not allowed' });
    else if (url?.host !== request.get('host')) response.json({ error: `getaddrinfo ENOTFOUND ${url?.hostname}` });
    else response.json({ text: url?.pathname === '/robots.txt' ? ROBOTS : 'A page' });
  }),
  defineSink('xml-external-entity', 'item', '<item><name>tea</name></item>', (value, isSafe, response) => {
    using document = XmlDocument.fromString(value, {
      option: ParseOption.XML_PARSE_NOENT | (isSafe ? ParseOption.XML_PARSE_NO_XXE : 0),
    });
    response.json({ text: document.root.content });
  }),
  defineSink('reflected-xss', 'term', 'tea', (value, isSafe, response) =>
    response.type('html').send(`<p>No results for ${isSafe ? escapeHtml(value) : value}</p>`),
  ),
];
