import { analyseFiles } from './analyse.ts';

/** A rule, a file extension, code that violates the rule, and similar code that does not. */
const CASES = [
  [
    'weak-hash',
    'js',
    `const { createHash } = require('node:crypto'); const h = createHash('md5').update(req.body.password).digest('hex');`,
    `const etag = require('crypto').createHash('md5').update(body).digest('hex');`,
  ],
  [
    'weak-hash',
    'py',
    'from hashlib import sha1 as digest\ndef store(user, password):\n    h = digest()\n    h.update(password)',
    'import hashlib\ndef store(password):\n    return hashlib.md5(password, usedforsecurity=False), hashlib.sha256(password)',
  ],
  [
    'weak-hash',
    'php',
    `$algorithm = 'md5'; $user->password = hash($algorithm, $text);`,
    `$cacheKey = md5($user . $password); $name = sha1($file);`,
  ],
  [
    'weak-randomness',
    'js',
    'function createResetToken() { const n = Math.random(); return n.toString(36); }',
    'const tokenIndex = Math.random(); const token = crypto.randomUUID();',
  ],
  [
    'weak-randomness',
    'py',
    'import random\nsession["otp"] = str(random.randint(0, 999999))',
    'import random\ngenerator = random.SystemRandom()\ntoken = generator.choice(letters)\ndelay = random.random()',
  ],
  [
    'weak-randomness',
    'php',
    '$api_key = md5(uniqid());',
    '$element_id = uniqid(); $api_key = bin2hex(random_bytes(16));',
  ],
  [
    'cookie-secure',
    'js',
    `res.cookie('session', id, { httpOnly: true });`,
    `res.cookie('theme', name); res.cookie('session', id, options); res.cookie('sid', id, { httpOnly: true, secure: isProduction });`,
  ],
  [
    'cookie-secure',
    'js',
    'app.use(session({ cookie: { secure: false } }));',
    'mail.connect({ secure: false }); // no cookie',
  ],
  ['cookie-secure', 'py', 'SESSION_COOKIE_SECURE = False', 'if DEBUG:\n    SESSION_COOKIE_SECURE = False'],
  [
    'cookie-http-only',
    'py',
    'response.set_cookie("auth_token", value, secure=True)',
    'response.set_cookie("csrf_token", value, secure=True)\nresponse.set_cookie("auth_token", "")',
  ],
  [
    'cookie-http-only',
    'php',
    `setcookie('remember_me', $value, 0, '/', '', true, false);`,
    `setcookie('remember_me', $value, ['secure' => true, 'httponly' => true]);`,
  ],
  [
    'disabled-tls-verification',
    'js',
    'new https.Agent({ rejectUnauthorized: false });',
    'if (options.insecure) new https.Agent({ rejectUnauthorized: false });',
  ],
  [
    'disabled-tls-verification',
    'js',
    `process.env.NODE_TLS_REJECT_UNAUTHORIZED = '0';`,
    `process.env.NODE_TLS_REJECT_UNAUTHORIZED = '1';`,
  ],
  [
    'disabled-tls-verification',
    'py',
    'import requests\nclient = requests.Session()\nclient.get(url, verify=False)',
    'import jwt, requests\nrequests.get(url, verify="ca.pem")\njwt.decode(text, verify=False)',
  ],
  [
    'disabled-tls-verification',
    'php',
    'curl_setopt($handle, CURLOPT_SSL_VERIFYPEER, false);',
    'curl_setopt($handle, CURLOPT_SSL_VERIFYPEER, $verify); curl_setopt($handle, CURLOPT_HEADER, false);',
  ],
];

test.each(CASES)('%s is found in %s, and not in similar safe code (%#)', async (rule, extension, unsafe, safe) => {
  const prefix = extension === 'php' ? '<?php ' : '';
  const { findings } = await analyseFiles({
    [`unsafe.${extension}`]: prefix + unsafe,
    [`safe.${extension}`]: prefix + safe,
  });
  expect(findings).toMatchObject([{ kind: 'configuration', rule, place: { file: `unsafe.${extension}` } }]);
});
